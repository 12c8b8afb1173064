"""How a later claim bears on an earlier one. Similarity plays no part, and in doubt both stand."""

import re

from nightfold.language.extraction.endings import denial, is_gone, names_old_value, revival
from nightfold.language.extraction.pair import SCALARS, Pair, Relation, nested
from nightfold.language.extraction.repeats import repeats
from nightfold.language.extraction.updates import update
from nightfold.schemas.claims import Claim

__all__ = ["Relation", "detail", "relate"]

_WORD_OR_SIGN = re.compile(r"\w+|[-+<>$€£#](?=\d)|(?<=\w)[+#%]+")


def detail(claim: Claim) -> float:
    """Higher for the more informative wording, which survives a merge."""
    return len({term for part in ("who", "words", "tail") for term in claim.gist.get(part, ())})


def relate(older: Claim, newer: Claim) -> Relation:
    if older.dates == newer.dates and spelling(older.text) == spelling(newer.text):
        return Relation.SAME
    pair = Pair(older, newer)
    if pair.old.who != pair.new.who and not nested(pair.old.who, pair.new.who):
        return Relation.SUPERSEDES if is_gone(pair) else Relation.UNRELATED
    if older.tense != newer.tense:
        return _across_time(older, newer, pair)
    if older.polarity == newer.polarity and repeats(pair, adds=newer.cue == "addition"):
        return Relation.SAME
    if older.tense == "past" and not (newer.cue == "correction" and pair.new.replaces):
        return Relation.UNRELATED
    if older.polarity and names_old_value(pair):
        return Relation.SUPERSEDES
    if older.polarity != newer.polarity:
        return denial(pair) if older.polarity else revival(pair)
    return update(pair) if newer.polarity and newer.cue != "addition" else Relation.UNRELATED


def spelling(text: str) -> list[str]:
    """The text but for its case, spacing and punctuation."""
    return _WORD_OR_SIGN.findall(text.casefold())


def _across_time(older: Claim, newer: Claim, pair: Pair) -> Relation:
    """A plan or a memory replaces no present fact. A plan gives way when it comes true, moves or is called off."""
    old, new = pair.old, pair.new
    same_matter = old.special == new.special and old.verb == new.verb
    if older.tense == "present" and "former" in new.traits and older.polarity and newer.polarity and same_matter:
        return denial(pair)
    if older.tense != "future" or newer.tense == "past":
        return Relation.UNRELATED
    if not newer.polarity:
        return denial(pair) if "ended" in new.traits else Relation.UNRELATED
    came_true = same_matter and nested(old.value, new.value)
    moved = pair.cued and "day" in pair.contested and pair.share_context(SCALARS)
    return Relation.SUPERSEDES if came_true or moved else Relation.UNRELATED
