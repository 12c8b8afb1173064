"""How a later claim bears on an earlier one. Similarity plays no part, and in doubt both stand."""

import re
from typing import NamedTuple

from nightfold.language.extraction.appraisal import Chances, appraise
from nightfold.language.extraction.bounds import are_about_different_things, is_open, may_merge, may_replace
from nightfold.language.extraction.endings import denial, is_gone, names_old_value, revival
from nightfold.language.extraction.pair import SCALARS, Pair, Relation, nested
from nightfold.language.extraction.repeats import repeats
from nightfold.language.extraction.updates import update
from nightfold.schemas.claims import Claim

__all__ = ["Bearing", "Relation", "detail", "relate"]

_SURE_OF_UPDATE, _ENOUGH_WITH_A_CUE, _DOUBTS_RULE = 0.6, 0.5, 0.2
_SURE_OF_REPEAT = 0.6
_WORD_OR_SIGN = re.compile(r"\w+|[-+<>$€£#](?=\d)|(?<=\w)[+#%]+")


def detail(claim: Claim) -> float:
    """Higher for the more informative wording, which survives a merge."""
    return len({term for part in ("who", "words", "tail") for term in claim.gist.get(part, ())})


class Bearing(NamedTuple):
    relation: Relation
    chance: float = 1.0
    """That the later is an update, where the classifier was asked."""


def relate(older: Claim, newer: Claim) -> Bearing:
    if older.dates == newer.dates and spelling(older.text) == spelling(newer.text):
        return Bearing(Relation.SAME)
    pair = Pair(older, newer)
    by_rule = by_rules(older, newer, pair)
    if newer.leaning is None or not is_open(newer, pair, by_rule):
        return Bearing(by_rule)
    if by_rule is not Relation.SUPERSEDES and not (may_replace(older, newer, pair) or may_merge(older, newer, pair)):
        return Bearing(by_rule)
    chances = appraise(older, newer, pair, by_rule, newer.leaning)
    return Bearing(decided(older, newer, pair, by_rule, chances), chances.update)


def decided(older: Claim, newer: Claim, pair: Pair, by_rule: Relation, chances: Chances) -> Relation:
    if chances.update >= (_ENOUGH_WITH_A_CUE if pair.cued else _SURE_OF_UPDATE) and may_replace(older, newer, pair):
        return Relation.SUPERSEDES
    if chances.repeat >= _SURE_OF_REPEAT and may_merge(older, newer, pair):
        return Relation.SAME
    needed = _SURE_OF_UPDATE if "in_passing" in pair.new.traits and not pair.contested else _DOUBTS_RULE
    return Relation.UNRELATED if by_rule is Relation.SUPERSEDES and chances.update < needed else by_rule


def by_rules(older: Claim, newer: Claim, pair: Pair) -> Relation:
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
    if not newer.polarity or newer.cue == "addition":
        return Relation.UNRELATED
    found = update(pair)
    return Relation.UNRELATED if found is not Relation.UNRELATED and are_about_different_things(pair) else found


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
