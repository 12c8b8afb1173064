"""Carries out `forget` and `erase` for a caller, and tells truly what is left."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.commands import Erase, Forget
from nightfold.schemas.memories import Memory
from nightfold.schemas.reports import Removal
from nightfold.schemas.stored import StoredMemory

_MOST_MENTIONS, _CANDIDATES = 50, 500


def forget(backends: Backends, pipeline: Pipeline, row: StoredMemory) -> Removal:
    counts = pipeline.execute(Forget(**row.scope._asdict(), memory_id=row.id))
    statements = [row.words] if row.kind in ("fact", "episode") else []
    return _removal(backends, pipeline, counts, mentions_of(backends, row.scope, statements), in_files=True)


def erase(backends: Backends, pipeline: Pipeline, scope: Scope) -> Removal:
    counts = pipeline.execute(Erase(**scope._asdict()))
    pipeline.drop_turns(scope)
    return _removal(backends, pipeline, counts, [], in_files="dead_letter" in counts)


def mentions_of(backends: Backends, scope: Scope, statements: Sequence[str]) -> list[Memory]:
    """Of any status."""
    from nightfold.language.mentions import Subject

    store, revision, found = backends.store, backends.shelves.state(scope).revision, dict[str, Memory]()
    for subject in map(Subject, statements):
        ids = store.candidates(scope, revision, terms=sorted(subject.stems), limit=_CANDIDATES).keyword
        rows = (row for row in store.get(scope, ids).values() if row.kind in ("fact", "episode"))
        found |= {row.id: row.public() for row in rows if subject.is_mentioned_in(row.text)}
    return sorted(found.values(), key=lambda row: row.valid_from)


def _removal(
    backends: Backends, pipeline: Pipeline, counts: dict[str, int], mentions: list[Memory], *, in_files: bool
) -> Removal:
    pipeline.scrub()
    retention = backends.log.retention()
    removal = Removal(counts=counts, mentions=mentions[:_MOST_MENTIONS])
    removal.remains_until = utc_now() + retention if retention else None

    def notes() -> Iterator[str]:
        if mentions:
            others = "1 other memory seems" if len(mentions) == 1 else f"{len(mentions):,} other memories seem"
            yield f"{others} to mention it, and can be forgotten too."
        if retention is None:
            yield "Kafka keeps the original events for ever: set retention.ms on the topic."
        elif retention > timedelta(0):
            yield (
                f"Kafka keeps the original events until about {removal.remains_until:%Y-%m-%d %H:%M} UTC, "
                "when their retention ends. A replay does not bring them back."
            )
        if backends.settings.weaviate_url and in_files:
            yield "Weaviate's files hold deleted text until it compacts them."

    removal.remains = " ".join(notes()) or "Nothing remains, but for backups made earlier."
    return removal
