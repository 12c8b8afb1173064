"""The last word on a thing. "Put me back on Basic" shares only a name with the turn that says "the Basic plan"."""

from collections.abc import Collection

import numpy as np

from nightfold.language.analyzer import analyze, identifiers
from nightfold.language.cues import addressed, capitalised
from nightfold.query.columns import EPISODE, NOWHERE, Mask
from nightfold.query.mirror import Mirror

# A name that more turns hold is the setting of a life, and no one matter.
_MOST_MENTIONS = 8


def things_named(sentence: str) -> set[str]:
    """As terms."""
    return {*analyze(" ".join(capitalised(sentence) - addressed(sentence))), *identifiers(sentence)}


def last_word(mirror: Mirror, allowed: Mask, turn: int, things: Collection[str]) -> int:
    """The latest turn that names any of these things, if it is of a later conversation than this turn."""
    columns, latest = mirror.columns, NOWHERE
    for term in sorted(things):
        rows = mirror.vocabulary.rows(term)
        rows = rows[rows < len(allowed)]
        rows = rows[allowed[rows] & (columns.kind[rows] == EPISODE)]
        if 1 < len(rows) <= _MOST_MENTIONS:
            latest = max(latest, int(rows[np.argmax(columns.first_said[rows])]), key=columns.first_said.item)
    is_later = columns.first_said[latest] > columns.first_said[turn]
    return latest if is_later and columns.conversation[latest] != columns.conversation[turn] else NOWHERE
