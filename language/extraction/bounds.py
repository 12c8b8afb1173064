"""What the classifier may decide about two claims, and what it never may, however sure it is."""

from nightfold.language.extraction.gist import size
from nightfold.language.extraction.overlap import held
from nightfold.language.extraction.pair import SCALARS, SINGLE_VALUED, Pair, Relation
from nightfold.language.extraction.repeats import same_order
from nightfold.schemas.claims import Claim

# A longer statement is a story, which shares words with many others.
_MOST_WORDS = 8
_MOST_WORDS_ADDED = 3


def are_about_different_things(pair: Pair) -> bool:
    """Each names its matter with a word that the other lacks: the lamp's order number, and the desk's."""
    old, new = pair.old, pair.new
    only_new = new.label - held(new.label, old.everything) if old.label else None
    return bool(only_new and old.label - held(old.label, new.everything | new.context_words))


def is_open(newer: Claim, pair: Pair, by_rule: Relation) -> bool:
    """The rules keep repeats, open conflicts, denials, reversals, and new values of the very same attribute."""
    old, new = pair.old, pair.new
    if by_rule is Relation.SAME or pair.either("impersonal") or are_about_different_things(pair):
        return False
    if by_rule is Relation.CONFLICTS and not pair.cued:
        return False
    if by_rule is not Relation.SUPERSEDES:
        return max(old.size, new.size) <= _MOST_WORDS and "in_passing" not in new.traits
    same_attribute = old.special & new.special & SINGLE_VALUED or (
        pair.contested and old.topic and old.topic == new.topic and pair.both("equates")
    )
    reversed_ = old.words == new.words or "diet" in old.kinds
    return not (same_attribute or reversed_ or new.replaces or not newer.polarity)


def may_replace(older: Claim, newer: Claim, pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if older.tense == "past" or newer.cue == "addition" or (old.who and new.who and not held(old.who, new.who)):
        return False
    if newer.tense == "future" and not pair.contested and not (pair.strong and not old.special):
        return False
    if not (old.words | old.tail) - new.everything or not (new.words | new.tail) - old.everything:
        return False
    if not (pair.cued or pair.contested or held(old.everything, new.everything)):
        return False
    # To lose a medical need by a guess could do harm. It takes another dose, or a change that is stated outright.
    is_need = older.type == "user_constraint" and older.attribute != "instruction"
    stated = ("number" in pair.contested or pair.strong) and held(old.context(SCALARS), new.everything)
    return not is_need or (bool(stated) and "allergy" not in old.special)


def may_merge(older: Claim, newer: Claim, pair: Pair) -> bool:
    """Another subject, number, date, polarity or tense forbids it. But for a verb, one says all of the other."""
    old, new = pair.old, pair.new
    if (older.polarity, older.tense, older.dates) != (newer.polarity, newer.tense, newer.dates) or pair.contested:
        return False
    if not same_order(pair):
        return False
    if not (old.who <= new.everything and new.who <= old.everything) or newer.cue == "addition":
        return False
    if old.special != new.special and ((old.special and new.special) or (old.special | new.special) - SINGLE_VALUED):
        return False  # To like a thing is not to have it.
    short, long = sorted((old, new), key=lambda gist: len(gist.words | gist.tail | gist.who))
    kept = (short.words | short.tail) - short.verb
    return bool(kept) and kept == held(kept, long.everything) and size(long.words - short.words) <= _MOST_WORDS_ADDED
