"""Rows for the stores' tests."""

from datetime import UTC, datetime, timedelta

import numpy as np

from nightfold.schemas.base import Scope
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.store import Record

EMMA, LIAM = Scope("default", "emma"), Scope("default", "liam")
START = datetime(2026, 3, 2, 10, tzinfo=UTC)


def unit(*rows):
    matrix = np.array(rows, np.float32)
    return matrix / np.linalg.norm(matrix, axis=-1, keepdims=True)


def row(memory_id, text="", *, scope=EMMA, minute=0, chunks=(), pictures=(), kind="episode", **fields):
    at = fields.pop("at", START + timedelta(minutes=minute))
    times = {"created_at": at, "valid_from": at, "stated_at": at}
    memory = StoredMemory(id=memory_id, text=text, kind=kind, **scope._asdict(), **times, **fields)
    vectors = {space: unit(*rows) for space, rows in (("text", chunks), ("image", pictures)) if len(rows)}
    return Record(memory, text.split(), vectors)


def ids(memories):
    return [memory.id for memory in memories]
