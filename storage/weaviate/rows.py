"""A row as objects. Part 0 holds the memory, its terms, and the first vector of each space; part n the nth vectors."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from nightfold.schemas.stored import StoredMemory
from nightfold.storage.bodies import BodyFormat
from nightfold.storage.features import SPACES, Features
from nightfold.storage.paging import microseconds
from nightfold.storage.store import EncodedRow, Selection, Space
from nightfold.storage.weaviate.filters import Match, facet, facet_value, order_key
from nightfold.storage.weaviate.ids import part_id
from nightfold.storage.weaviate.table import Found, Outgoing, Table, fields

_FIRST_PART = facet("part", "0")


def parts_of(ids: Iterable[str]) -> set[str]:
    return {facet("memory", memory_id) for memory_id in ids}


def all_parts(after_version: int) -> Match:
    return Match([{_FIRST_PART, facet("part", "further")}], after_version=after_version)


def first_parts(after_version: int) -> Match:
    return Match([{_FIRST_PART}], after_version=after_version)


def matching(selection: Selection) -> Match:
    conditions: dict[str, Collection[str] | None] = {
        "kind": selection.kinds,
        "status": selection.statuses,
        "tag": selection.tags,
    }
    groups = [{facet(name, value) for value in values} for name, values in conditions.items() if values is not None]
    above, below = (order_key(microseconds(b[0]), b[1]) if b else None for b in (selection.after, selection.before))
    return Match(groups or [{_FIRST_PART}], above, below)


def to_objects(
    table: Table, memory: StoredMemory, bodies: BodyFormat, features: Features, version: int
) -> Iterator[Outgoing]:
    """All parts share one `order`, so that a sorted read meets them together."""
    matrices = {space: np.atleast_2d(rows).astype("<f4") for space, rows in features.vectors.items() if len(rows)}
    order = order_key(microseconds(memory.stated_at), memory.id)
    for part in range(max(map(len, matrices.values()), default=1)):
        values: dict[str, str | int] = {"memory": memory.id, "part": part, "order": order, "version": version}
        facets = [facet("memory", memory.id), facet("part", "further") if part else _FIRST_PART]
        if part == 0:
            values["body"] = bodies.dump(memory).decode()
            # An empty text would count towards the mean length in BM25.
            if features.terms:
                values["terms"] = " ".join(features.terms)
            facets += [facet("kind", memory.kind), facet("status", memory.status)]
            facets += [facet("tag", tag) for tag in sorted(memory.tags())]
        vectors = {str(space): matrix[part].tobytes() for space, matrix in matrices.items() if part < len(matrix)}
        yield table.outgoing(part_id(memory.id, part), facets, values, vectors)


def memory_id(found: Found) -> str:
    return str(fields(found)["memory"].text_value)


def to_memory(found: Found) -> StoredMemory:
    return StoredMemory.model_validate_json(fields(found)["body"].text_value)


def to_encoded(first: Found, bodies: BodyFormat) -> EncodedRow:
    values = fields(first)
    kind = facet_value("kind", values["facets"].list_value.text_values.values)
    features = Features([values["terms"].text_value], {}).dump()
    return EncodedRow(memory_id(first), kind, bodies.current(values["body"].text_value.encode()), features)


def in_order(parts: Iterable[Found]) -> list[Found]:
    """One row's parts, or none if a write that failed halfway left further parts without a first."""
    ordered = sorted(parts, key=lambda found: fields(found)["part"].int_value)
    return ordered if ordered and fields(ordered[0])["part"].int_value == 0 else []


def to_features(parts: Sequence[Found]) -> Features:
    rows: dict[Space, list[bytes]] = {space: [] for space in SPACES}
    for found in parts:
        for vector in found.metadata.vectors:
            rows[vector.name].append(vector.vector_bytes)
    vectors = {space: np.frombuffer(b"".join(r), "<f4").reshape(len(r), -1) for space, r in rows.items() if r}
    return Features(fields(parts[0])["terms"].text_value.split(), vectors)
