"""Whether two claims say the same. One may say a little more than the other; neither may say anything else."""

from nightfold.language.extraction.gist import Gist, size
from nightfold.language.extraction.pair import SCALARS, SINGLE_VALUED, Pair, nested

_MOST_ADDED_WORDS = 3
_MOST_WORDS_IN_FREE_ORDER = 6


def repeats(pair: Pair, *, adds: bool) -> bool:
    old, new = pair.old, pair.new
    if pair.either("impersonal"):
        return pair.both("equates") and (old.order, old.link) == (new.order, new.link)
    if pair.contested or new.replaces & old.words or not _same_predicate(old, new) or not same_order(pair):
        return False
    if old.attribute & new.attribute & SINGLE_VALUED and nested(old.value, new.value):
        return old.topic == new.topic and (old.value == new.value or nested(old.words, new.words))
    if not nested(old.words, new.words) or (adds and ("own" in new.attribute or old.words != new.words)):
        return False
    short, long = sorted((old, new), key=lambda gist: len(gist.words))
    if old.words == new.words and old.size > 1:
        return True
    return _is_anchored(short, long) and not _narrows(short, long)


def _narrows(short: Gist, long: Gist) -> bool:
    """The longer speaks of something else ("tea", "tea ceremonies"), or says far more."""
    added = long.words - short.words
    qualifies = short.words - short.modifiers - short.verb - short.topic - short.values("diet", "restriction")
    return size(added) > _MOST_ADDED_WORDS or bool(qualifies & long.modifiers)


def _same_predicate(old: Gist, new: Gist) -> bool:
    if old.special and new.special:
        return old.special == new.special
    if old.special or new.special:
        other = new if old.special else old
        if old.special | new.special == {"occupation"}:
            return old.words == new.words and not other.attribute and not other.extra
        spelled_out = "favourite" in other.traits or (old.words == new.words and bool(other.verb))
        return old.special | new.special == {"like"} and spelled_out
    return old.verb == new.verb or old.words == new.words or bool(old.verb and new.verb and old.verb <= new.words)


def same_order(pair: Pair) -> bool:
    """The order matters in a comparison ("tea over coffee") and in a long statement."""
    shared = pair.old.words & pair.new.words
    if not pair.both("compares") and len(shared) <= _MOST_WORDS_IN_FREE_ORDER:
        return True
    return [word for word in pair.old.order if word in shared] == [word for word in pair.new.order if word in shared]


def _is_anchored(short: Gist, long: Gist) -> bool:
    """Sharing a word is not enough: they must also state the same sort of thing about it."""
    if short.topic and long.topic:
        return short.topic == long.topic and short.words != short.topic
    if short.attribute & long.attribute or "favourite" in long.traits:
        return True
    named = short.values() - short.values(*SCALARS)
    owned = "own" in short.attribute | long.attribute and "equates" in short.traits | long.traits
    same_act = bool(short.extra & long.extra) and (short.size > 1 or not short.verb)
    return owned or same_act or (bool(named) and not long.verb) or short.size > 2
