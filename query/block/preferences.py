"""What a request depends on without naming it: preferences, and reactions to food that made no constraint."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nightfold.language.encoders.base import Vectors
from nightfold.query.block.lines import View
from nightfold.query.block.severity import TASTES
from nightfold.query.columns import EPISODE, Floats, Mask
from nightfold.query.labels import NAMES_ALLERGY, attribute_label, type_label
from nightfold.query.mirror import Mirror
from nightfold.query.nomination import Nominees
from nightfold.schemas.claims import Attribute, MemoryType

Nominate = Callable[[Mirror, Mask, Sequence[str], Vectors], Nominees]

_MOST = 3
# A preference rarely shares a word with the request, and then often by chance: BM25 only settles near ties.
_KEYWORDS = 0.02
# "I'm after a new sofa, which one?" tells of that day's errand. These attributes last, wherever they are stated.
_LASTING = (
    Attribute.LIKE,
    Attribute.DISLIKE,
    Attribute.DIET,
    Attribute.ALLERGY,
    Attribute.CONDITION,
    Attribute.BELIEF,
    Attribute.HOBBY,
    Attribute.ROUTINE,
    Attribute.FAMILY,
    Attribute.PET,
)
_IN_PASSING, _GENERIC = 0.4, 0.3
# The cosine to the samples of a reaction from which a turn tells of one, and what naming an allergy adds to it.
_REACTION, _NAMED = 0.42, 0.55


class Standing(NamedTuple):
    likeness: float
    row: int


def nearest(
    view: View, terms: Sequence[str], vector: Vectors, advice: Vectors | None, nominate: Nominate, least: float
) -> list[Standing]:
    """The preferences and profile facts that are nearest to a request. Among them alone, the cosine is a fair guide.

    Some are near any request for advice, and give way by their likeness to `advice`, the vector of such a request.
    """
    mirror = view.mirror
    with mirror.lock:
        wanted = _labelled(view, type_label(MemoryType.USER_PREFERENCE), type_label(MemoryType.USER_PROFILE))
        wanted |= _labelled(view, type_label(MemoryType.USER_CONSTRAINT)) & _labelled(
            view, *map(attribute_label, TASTES)
        )
        asks, size = mirror.columns.asks, len(wanted)
        lasting = _labelled(view, *map(attribute_label, _LASTING)) & ~asks[:size]
        in_passing = asks[mirror.columns.turn][:size] & ~lasting
    if not wanted.any():
        return []
    nominees = nominate(mirror, wanted, terms, vector)
    likeness = np.zeros(len(wanted), np.float32)
    likeness[nominees.vector.rows] = nominees.vector.scores
    likeness[nominees.keyword.rows] += _KEYWORDS * nominees.keyword.scores
    likeness[in_passing] *= _IN_PASSING
    near = wanted & (likeness >= least)
    if advice is not None and np.count_nonzero(near) > 1:
        generic = nominate(mirror, near, (), advice).vector
        likeness[generic.rows] += _GENERIC * (generic.scores.max(initial=0) - generic.scores)
    return _best(likeness * near, 0)


def reactions(view: View, sample: Vectors, nominate: Nominate) -> list[Standing]:
    """The reader may miss an allergy that is told in passing, and no dinner is to hang on that."""
    mirror = view.mirror
    with mirror.lock:
        columns, size = mirror.columns, len(view.allowed)
        wanted = view.allowed & columns.by_user[:size]
        named = _labelled(view, NAMES_ALLERGY, attribute_label(Attribute.ALLERGY), attribute_label(Attribute.DIET))
        # Of a turn that gave a constraint, only the other facts are left to warn of.
        stated = [row for row in view.constraints if row < size]
        wanted[stated] = wanted[columns.turn[stated]] = False
        # A fact stands for its turn.
        wanted[columns.turn[np.flatnonzero(named & wanted & (columns.kind[:size] != EPISODE))]] = False
    if not wanted.any():
        return []
    nearest = nominate(mirror, wanted, (), sample).vector
    likeness = np.float32(_NAMED) * named
    likeness[nearest.rows] += np.maximum(nearest.scores, 0)
    return _best(likeness * wanted, _REACTION)


def _labelled(view: View, *labels: str) -> Mask:
    rows, mask = view.mirror.labels.rows(*labels), np.zeros(len(view.allowed), np.bool_)
    mask[rows[rows < len(mask)]] = True
    return mask & view.allowed


def _best(likeness: Floats, least: float) -> list[Standing]:
    rows = np.flatnonzero((likeness >= least) & (likeness > 0))
    return sorted(map(Standing, likeness[rows].tolist(), rows.tolist()), reverse=True)[:_MOST]
