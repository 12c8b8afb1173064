"""One scope's rows as the query process keeps them. Taking in a row costs the same whatever the scope's size."""

import math
import threading
from datetime import UTC, datetime, tzinfo

from nightfold.language.cues import own_name
from nightfold.query.columns import FACT, MERGED, NOWHERE, Columns, Floats
from nightfold.query.conversations import Conversations
from nightfold.query.fields import FieldIndex
from nightfold.query.labels import labels_of
from nightfold.query.postings import Postings, Vocabulary
from nightfold.query.traits import life_of, wording_of
from nightfold.schemas.base import Scope
from nightfold.schemas.claims import THE_USER, Attribute
from nightfold.schemas.memories import Kind, LinkType, Memory, Status
from nightfold.schemas.settings.pipeline import PipelineSettings
from nightfold.schemas.stored import WORKING, StoredMemory, episode_id
from nightfold.storage.store import Record, Revision

_PUBLIC_FIELDS = set(Memory.model_fields)
_BYTES_A_MEMORY = 2048
# What an empty mirror takes, counted in memories.
_OVERHEAD = 10


class Mirror:
    """Its user holds `lock`."""

    def __init__(self, scope: Scope, settings: PipelineSettings) -> None:
        self.scope, self._settings = scope, settings
        self.lock = threading.Lock()
        self.revision = Revision("", 0)
        self.columns = Columns()
        self.ids = [""]
        self.rows: dict[str, int] = {}
        self.vocabulary = Vocabulary()
        self.labels = Postings()
        self.fields = FieldIndex()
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
        self.edited_at: dict[int, float] = {}
        """When a caller changed a fact's text. Its episode states the old one."""
        self.working: dict[str | None, dict[str, tuple[str, datetime | None]]] = {}
        self._bodies = [b""]
        self._terms = [""]
        self._bytes = 0

    @property
    def weight(self) -> int:
        """In memories, with long ones counting as several."""
        return _OVERHEAD + max(len(self.rows), self._bytes // _BYTES_A_MEMORY)

    def memory(self, row: int) -> Memory:
        return Memory.model_validate_json(self._bodies[row])

    def body(self, row: int) -> bytes:
        return self._bodies[row]

    def terms(self, row: int) -> list[str]:
        return self._terms[row].split()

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

    def take(self, record: Record) -> None:
        memory = record.memory
        if memory.kind == WORKING:
            self.working.setdefault(memory.session_id, {})[memory.key or ""] = memory.text, memory.expires_at
            return
        row = self._row(memory.id)
        heir = self._first([*memory.linked(LinkType.MERGED_INTO), *memory.linked(LinkType.SUPERSEDED_BY)])
        challenger = self._first(memory.linked(LinkType.OUTDATED_BY))
        old = self.memory(row) if self._bodies[row] else None
        self._index(row, record, old)
        values = life_of(memory, self._settings.retention_of(memory)) | wording_of(memory)
        author = self.speakers.setdefault(memory.speaker, len(self.speakers) + 1) if memory.speaker else 0
        self.columns.write(row, values | {"heir": heir, "challenger": challenger, "author": author})
        if memory.kind == Kind.EPISODE and old is None:
            self.conversations.add(row, memory)
            if values["first_said"] >= self._latest:
                self._latest, self.zone = values["first_said"], memory.stated_at.tzinfo or UTC
        elif values["kind"] == FACT:
            self._place_fact(row, memory)
        elif memory.evidence:
            self.parts_of[row] = [self._row(part) for part in memory.evidence]

    def remove(self, memory_id: str) -> None:
        """Its row stays reserved, for the links that lead to it."""
        if not self._bodies[row := self.rows.get(memory_id, NOWHERE)]:
            return
        memory = self.memory(row)
        self.vocabulary.remove(row, self.terms(row))
        self.labels.remove(row, labels_of(memory))
        self.fields.replace(row, memory, None)
        if memory.kind == Kind.EPISODE:
            self.conversations.remove(row)
        elif row in (siblings := self.facts_of.get(self._turn_of(memory), [])):
            siblings.remove(row)
        for by_row in self.edited_at, self.parts_of, self.own_names, self.vectors:
            by_row.pop(row, None)
        self._bytes -= len(self._bodies[row])
        self._bodies[row], self._terms[row] = b"", ""
        self.columns.erase(row)

    def _row(self, memory_id: str) -> int:
        """Rows arrive in any order, so a link may reserve one before its memory is read."""
        if (row := self.rows.get(memory_id)) is None:
            row = self.rows[memory_id] = len(self.ids)
            self.ids.append(memory_id)
            self._bodies.append(b"")
            self._terms.append("")
            self.columns.reserve(row + 1)
        return row

    def _first(self, memory_ids: list[str]) -> int:
        return self._row(memory_ids[0]) if memory_ids else NOWHERE

    def _index(self, row: int, record: Record, old: Memory | None) -> None:
        terms = dict.fromkeys(record.terms)
        _reindex(self.vocabulary, row, set(self.terms(row)), set(terms))
        _reindex(self.labels, row, labels_of(old) if old else set(), labels_of(record.memory))
        self.fields.replace(row, old, record.memory)
        if old and old.text != record.memory.text:
            self.vectors.pop(row, None)
        body = record.memory.model_dump_json(include=_PUBLIC_FIELDS, exclude_defaults=True).encode()
        self._bytes += len(body) - len(self._bodies[row])
        self._bodies[row], self._terms[row] = body, " ".join(terms)
        self.columns.size[row] = len(terms)

    def _turn_of(self, fact: Memory) -> int:
        events = [source.event_id for source in fact.own_sources() if source.event_id]
        return self._first([episode_id(self.scope, event_id) for event_id in events[:1]])

    def _place_fact(self, row: int, fact: StoredMemory) -> None:
        turn = self._turn_of(fact)
        if turn and row not in self.facts_of.setdefault(turn, []):
            self.facts_of[turn].append(row)
        edits = [entry.at for entry in fact.history if entry.previous_text not in (None, fact.text)]
        if fact.authored and edits:
            self.edited_at[row] = edits[0].timestamp()
            turn = NOWHERE
        self.columns.turn[row] = turn
        self.own_names.pop(row, None)
        introduces = (fact.attribute, fact.subject, fact.speaker) == (Attribute.NAME, THE_USER, None)
        if introduces and fact.status != Status.WITHDRAWN and (name := own_name(fact.text, fact.language)):
            self.own_names[row] = name


def _reindex(postings: Postings, row: int, old: set[str], new: set[str]) -> None:
    postings.remove(row, old - new)
    postings.add(row, new - old)
