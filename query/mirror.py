"""A scope's snapshot with what the ranker knows about each row: its columns, labels, links and conversation."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import numpy as np

from nightfold.query.columns import MERGED, NOWHERE, Columns, Floats, Rows
from nightfold.query.conversations import Conversations
from nightfold.query.fields import FieldIndex
from nightfold.query.stored_traits import Traits, columns_of, read_traits
from nightfold.schemas.base import Scope
from nightfold.schemas.memories import Memory
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.stored import WORKING
from nightfold.storage.postings import Postings
from nightfold.storage.snapshot import Snapshot
from nightfold.storage.snapshots import SnapshotCache
from nightfold.storage.store import EncodedRow, Store


class Mirror(Snapshot):
    """It is filled from the stored traits, and parses a memory only when that is asked for."""

    def __init__(self, store: Store, scope: Scope, settings: Settings) -> None:
        super().__init__(store, scope)
        self._settings = settings
        self.columns = Columns()
        self.labels = Postings(str.splitlines)
        self.fields = FieldIndex(self.columns)
        self.speakers: dict[str, int] = {}
        self.own_names: dict[int, str] = {}
        """What a user without a `speaker` is called, by the fact that says so."""
        self.zone: tzinfo = UTC
        """Of the latest turn."""
        self._latest = -math.inf
        self.vectors: dict[int, Floats] = {}
        """Of the constraints whose topic a block has asked for."""
        self.conversations = Conversations(self.columns)
        self.facts_of: dict[int, list[int]] = {}
        """By episode."""
        self.parts_of: dict[int, list[int]] = {}
        """By composite or pattern: its evidence."""
        self._evidence_links: Rows | None = None
        self.edited_at: dict[int, float] = {}
        """When a caller changed a fact's text. Its episode states the old one."""
        self.working: dict[str | None, dict[str, tuple[str, datetime | None]]] = {}

    def memory(self, row: int) -> Memory:
        return Memory.model_validate_json(self._bodies[row])

    def heir(self, row: int, at: float) -> int:
        """The fact that stood in this one's place at that time: itself, unless it was merged or replaced."""
        columns, passed = self.columns, set()
        while row not in passed and (columns.status.item(row) == MERGED or columns.replaced_at.item(row) <= at):
            passed.add(row)
            row = columns.heir.item(row)
        return row

    def replaced_at(self, fact: int) -> float:
        """When the words that this fact was drawn from ceased to be current, or infinity."""
        survivor = self.heir(fact, -math.inf)
        if not self._bodies[survivor]:
            return math.inf
        return min(self.edited_at.get(survivor, math.inf), self.columns.replaced_at.item(survivor))

    def evidence_links(self) -> Rows:
        """`parts_of` as two lines: the wholes, and their parts."""
        if self._evidence_links is None:
            links = [(whole, part) for whole, parts in self.parts_of.items() for part in parts]
            self._evidence_links = np.array(links, np.intp).reshape(-1, 2).T
        return self._evidence_links

    def _take(self, page: Sequence[EncodedRow]) -> None:
        for value in (Memory.model_validate_json(row.body) for row in page if row.kind == WORKING):
            self.working.setdefault(value.session_id, {})[value.key or ""] = value.text, value.expires_at
        if not (page := [row for row in page if row.kind != WORKING]):
            return
        rows, traits = self._numbered([row.id for row in page]), read_traits([row.body for row in page])
        is_new = [not self._bodies[row] for row in rows]
        super()._take(page)
        turns = self._numbered([each.turn for each in traits])
        for row, each, turn, new in zip(rows, traits, turns, is_new, strict=True):
            if not new:
                self._unlink(row)
            self._link(row, each, turn)
        self._write_columns(rows, traits, turns)
        self.labels.replace(rows, [each.labels for each in traits])
        self._waste += self.fields.replace(rows, [each.fields for each in traits])
        self._add_turns([(row, t) for row, t, new in zip(rows, traits, is_new, strict=True) if new and t.conversation])

    def _write_columns(self, rows: list[int], traits: list[Traits], turns: list[int]) -> None:
        values, speakers = columns_of(traits, self._settings), self.speakers
        values["turn"] = [NOWHERE if each.edited_at else turn for each, turn in zip(traits, turns, strict=True)]
        values["heir"] = self._numbered([each.heir for each in traits])
        values["challenger"] = self._numbered([each.challenger for each in traits])
        values["author"] = [speakers.setdefault(t.speaker, len(speakers) + 1) if t.speaker else 0 for t in traits]
        self.columns.reserve(len(self.ids))
        self.columns.write(rows, values)

    def _link(self, row: int, traits: Traits, turn: int) -> None:
        if turn and row not in self.facts_of.setdefault(turn, []):
            self.facts_of[turn].append(row)
        if traits.evidence:
            self.parts_of[row], self._evidence_links = self._numbered(traits.evidence), None
        if traits.edited_at:
            self.edited_at[row] = traits.edited_at
        if traits.own_name:
            self.own_names[row] = traits.own_name

    def _unlink(self, row: int) -> None:
        if row in self.parts_of:
            self._evidence_links = None
        for by_row in self.edited_at, self.parts_of, self.own_names:
            by_row.pop(row, None)

    def _add_turns(self, turns: list[tuple[int, Traits]]) -> None:
        self.conversations.add([(each.conversation, (each.stated_at, self.ids[row], row)) for row, each in turns])
        latest = max((each for _, each in turns), key=lambda each: each.stated_at, default=None)
        if latest and latest.stated_at >= self._latest:
            self._latest, self.zone = latest.stated_at, timezone(timedelta(seconds=latest.utc_offset))

    def _remove(self, row: int) -> None:
        (traits,) = read_traits([self._bodies[row]])
        if traits.conversation:
            self.conversations.remove(row)
        elif row in (siblings := self.facts_of.get(self.rows.get(traits.turn or "", NOWHERE), [])):
            siblings.remove(row)
        self._unlink(row)
        self.labels.replace([row], [""])
        self.columns.erase(row)
        super()._remove(row)

    def _remove_vectors(self, row: int) -> None:
        super()._remove_vectors(row)
        self.vectors.pop(row, None)

    def _commit(self) -> None:
        reworded = self.vocabulary.commit()
        self.columns.size[reworded] = self.vocabulary.distinct[reworded]
        self.labels.commit()


def new_cache(settings: Settings) -> SnapshotCache[Mirror]:
    return SnapshotCache(lambda store, scope: Mirror(store, scope, settings), settings.cache_memories)
