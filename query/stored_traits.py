"""All that a mirror takes from a memory, derived when it is written and stored with it."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from nightfold.language import analyzer
from nightfold.language.cues import own_name
from nightfold.language.lexicon import lexicons
from nightfold.query.columns import STORED
from nightfold.query.filters import fields_of
from nightfold.query.labels import labels_of
from nightfold.query.traits import life_of, wording_of
from nightfold.schemas.base import digest
from nightfold.schemas.claims import THE_USER, Attribute
from nightfold.schemas.memories import Kind, LinkType, Status
from nightfold.schemas.settings.pipeline import PipelineSettings
from nightfold.schemas.settings.retention import Retention
from nightfold.schemas.stored import WORKING, StoredMemory, episode_id
from nightfold.storage.bodies import BodyFormat

# Raise it when the code gives a memory other traits, here or in traits.py and labels.py. A change to the columns, the
# analyzer or the lexicons' cues is noticed without that.
VERSION = 2
# Half-lives are a setting. What is stored is the half-life under this rule.
_ONE_DAY = Retention(half_life_days=1)


class Traits(NamedTuple):
    columns: str
    """Its values in the stored columns, packed."""
    type: str | None
    labels: str
    """One on each line."""
    fields: str
    """What filters see of it, as JSON."""
    speaker: str | None
    stated_at: float
    utc_offset: float
    heir: str | None
    challenger: str | None
    evidence: list[str] | None
    conversation: str | int = 0
    """Of an episode."""
    turn: str | None = None
    """Of a fact, like the rest."""
    edited_at: float | None = None
    own_name: str | None = None


@cache
def body_format() -> BodyFormat:
    cues = [tables.get("cues") for tables in lexicons().values()]
    version = digest(VERSION, analyzer.VERSION, STORED.descr, Traits._fields, cues)[:8]
    return BodyFormat(version, lambda memory: () if memory.kind == WORKING else tuple(traits_of(memory)))


def traits_of(memory: StoredMemory) -> Traits:
    values = life_of(memory, _ONE_DAY) | wording_of(memory)
    packed = np.array(tuple(values[name] for name in STORED.names or ()), STORED).tobytes()
    heirs = [*memory.linked(LinkType.MERGED_INTO), *memory.linked(LinkType.SUPERSEDED_BY)]
    traits = Traits(
        columns=b2a_base64(packed, newline=False).decode(),
        type=memory.type,
        labels="\n".join(sorted(labels_of(memory))),
        fields=to_json(fields_of(memory)).decode(),
        speaker=memory.speaker,
        stated_at=memory.stated_at.timestamp(),
        utc_offset=(memory.stated_at.utcoffset() or timedelta()).total_seconds(),
        heir=next(iter(heirs), None),
        challenger=next(iter(memory.linked(LinkType.OUTDATED_BY)), None),
        evidence=None if memory.kind in (Kind.EPISODE, Kind.FACT) else memory.evidence,
    )
    if memory.kind == Kind.EPISODE:
        # Turns without a session are taken for one conversation a day.
        return traits._replace(conversation=memory.session_id or memory.stated_at.toordinal())
    return _as_fact(traits, memory) if memory.kind == Kind.FACT else traits


def read_traits(bodies: Sequence[bytes]) -> list[Traits]:
    return list(map(Traits._make, body_format().traits(bodies)))


def columns_of(traits: Sequence[Traits], settings: PipelineSettings) -> dict[str, Any]:
    """By name, each stored column's values."""
    table = np.frombuffer(b"".join([a2b_base64(each.columns) for each in traits]), STORED)
    types = [each.type for each in traits]
    days = {name: settings.retention_of_type(name).half_life_days for name in set(types)}
    values: dict[str, Any] = {name: table[name] for name in STORED.names or ()}
    return values | {"half_life": values["half_life"] * np.fromiter(map(days.__getitem__, types), np.float64)}


def _as_fact(traits: Traits, fact: StoredMemory) -> Traits:
    events = [source.event_id for source in fact.own_sources() if source.event_id]
    edits = [entry.at for entry in fact.history if entry.previous_text not in (None, fact.text)]
    introduces = (fact.attribute, fact.subject, fact.speaker) == (Attribute.NAME, THE_USER, None)
    return traits._replace(
        turn=episode_id(fact.scope, events[0]) if events else None,
        edited_at=edits[0].timestamp() if fact.authored and edits else None,
        own_name=own_name(fact.text, fact.language) if introduces and fact.status != Status.WITHDRAWN else None,
    )
