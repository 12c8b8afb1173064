"""Carries out `forget` and `erase`, and reports what is left."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from nightfold.engine.backends import Backends
from nightfold.engine.memories import stored_row
from nightfold.engine.pipeline import Pipeline
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.commands import Erase, ErasePart, Forget
from nightfold.schemas.edits import Part
from nightfold.schemas.memories import Kind, Memory
from nightfold.schemas.reports import Removal
from nightfold.schemas.stored import attachment_tag
from nightfold.storage.store import Selection

_MOST_MENTIONS, _CANDIDATES, _LETTERS_NAMED = 50, 500, 10
_SAID = (Kind.FACT, Kind.EPISODE)
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')


class Deletion:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline = backends, pipeline

    def forget(self, scope: Scope, memory_id: str, dry_run: bool = False) -> Removal:
        row = stored_row(self._backends.store, scope, memory_id, even_expired=True)
        statements = [row.words] if row.kind in _SAID else []
        if dry_run:
            from nightfold.engine.dry_runs import of_forgetting

            preview = of_forgetting(self._backends, scope, row.id)
            going = {memory.id for memory in (*preview.deleted, *preview.redacted)}
            preview.mentions = [m for m in self._mentions(scope, statements) if m.id not in going][:_MOST_MENTIONS]
            return preview
        counts = self._execute(scope, Forget(**scope._asdict(), memory_id=row.id))
        mentions, letters = self._mentions(scope, statements), self._letters(scope, statements)
        return self._removal(counts, mentions, letters=letters, in_files=True)

    def erase(self, scope: Scope, part: Part, dry_run: bool = False) -> Removal:
        if dry_run:
            from nightfold.engine.dry_runs import of_erasing

            return of_erasing(self._backends, scope, part)
        whole = part.is_everything
        counts = self._execute(scope, Erase(**scope._asdict()) if whole else ErasePart(**scope._asdict(), part=part))
        self._pipeline.recent.drop(scope)
        nothing = "Nothing remains" if whole else "Nothing remains of that part"
        if not any(counts.values()):
            nothing = "If you expected something, check the spelling and the tenant. Nothing is held under these names"
        return self._removal(counts, [], in_files=not whole or "dead_letter" in counts, nothing=nothing)

    def _execute(self, scope: Scope, command: Forget | Erase | ErasePart) -> dict[str, int]:
        """Also deletes the attachments in this process's own folder, which a worker elsewhere cannot reach."""
        settings, started = self._backends.settings, utc_now()
        if settings.blob_url or not settings.kafka_servers:
            return self._pipeline.execute(command)
        cited, counts = self._cited_files(scope), self._pipeline.execute(command)
        if isinstance(command, Erase):
            self._backends.blobs.erase(scope, started)
        else:
            self._backends.blobs.delete(scope, cited - self._cited_files(scope))
        return counts

    def _cited_files(self, scope: Scope) -> set[str]:
        tags = [attachment_tag(digest) for digest in self._backends.blobs.digests(scope)]
        rows = self._backends.store.find(scope, Selection(tags=tags)) if tags else ()
        return {item.digest for row in rows for item in row.attachments}

    def _mentions(self, scope: Scope, statements: Sequence[str]) -> list[Memory]:
        """The memories of any status that mention these."""
        from nightfold.language.mentions import Subject

        store, revision, found = self._backends.store, self._backends.tables.state(scope).revision, dict[str, Memory]()
        for subject in map(Subject, statements):
            ids = store.candidates(scope, revision, terms=sorted(subject.stems), limit=_CANDIDATES).keyword
            rows = [row for row in store.get(scope, ids).values() if row.kind in _SAID]
            newest = store.find(scope, Selection(kinds=_SAID, newest_first=True, limit=_CANDIDATES))
            rows += [row for row in newest if subject.may_be_in(row.text)]
            found |= {row.id: row.public() for row in rows if subject.is_mentioned_in(row.text)}
        return sorted(found.values(), key=lambda row: row.valid_from)

    def _letters(self, scope: Scope, statements: Sequence[str]) -> list[str]:
        """The ids of the user's dead letters that mention them. A payload may be broken, so it is not parsed."""
        from nightfold.language.mentions import Subject

        subjects = [Subject(statement) for statement in statements]
        return [
            letter.id
            for letter in self._backends.tables.dead_letters.find(owner=scope.key)
            for text in [_JSON_ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"', strict=False), letter.payload)]
            if any(subject.is_mentioned_in(text.encode(errors="replace").decode()) for subject in subjects)
        ]

    def _removal(
        self,
        counts: dict[str, int],
        mentions: list[Memory],
        *,
        in_files: bool,
        letters: Sequence[str] = (),
        nothing: str = "Nothing remains",
    ) -> Removal:
        self._pipeline.scrub()
        retention = self._backends.log.retention()
        removal = Removal(counts=counts, mentions=mentions[:_MOST_MENTIONS])
        removal.remains_until = utc_now() + retention if retention else None

        def notes() -> Iterator[str]:
            if mentions:
                others = "1 other memory seems" if len(mentions) == 1 else f"{len(mentions):,} other memories seem"
                yield f"{others} to mention it, and can be forgotten too."
            if letters:
                named = " ".join(letter[:8] for letter in letters[:_LETTERS_NAMED])
                more = f", and {len(letters) - _LETTERS_NAMED:,} more" * (len(letters) > _LETTERS_NAMED)
                yield f"It seems to be in rejected records too: `nightfold dead-letters discard {named}`{more}."
            if retention is None:
                yield "Kafka keeps the original events for ever: set retention.ms on the topic."
            elif retention > timedelta(0):
                yield (
                    f"Kafka keeps the original events until about {removal.remains_until:%Y-%m-%d %H:%M} UTC, "
                    "when their retention ends. A replay does not bring them back."
                )
            if self._backends.settings.weaviate_url and in_files:
                yield "Weaviate's files hold deleted text until it compacts them."

        removal.remains = " ".join(notes()) or f"{nothing}, but for backups made earlier."
        return removal
