"""Whether two claims say the same. One may say a little more than the other; neither may say anything else."""

from nightfold.language.extraction.gist import Gist, size
from nightfold.language.extraction.pair import SINGLE_VALUED, Pair, nested

_MOST_ADDED_WORDS = 4
_MOST_WORDS_IN_FREE_ORDER = 6


def repeats(pair: Pair, *, adds: bool) -> bool:
    old, new = pair.old, pair.new
    if pair.either("impersonal"):
        return pair.both("equates") and (old.order, old.link) == (new.order, new.link)
    if pair.contested or new.replaces & old.words or not _same_predicate(old, new) or not _same_order(pair):
        return False
    if old.attribute & new.attribute & SINGLE_VALUED and nested(old.value, new.value):
        return old.topic == new.topic and (old.value == new.value or nested(old.words, new.words))
    if adds and ("own" in new.attribute or old.words != new.words):
        return False
    if old.words == new.words:
        return bool(old.words)
    short, long = sorted((old, new), key=lambda gist: len(gist.words))
    if short.topic and long.topic and short.topic != long.topic:
        return False
    return nested(short.words, long.words) and not _narrows(short, long)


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
        spelled_out = "favourite" in other.traits or (old.words == new.words and bool(other.verb))
        return old.special | new.special == {"like"} and spelled_out
    return old.verb == new.verb or old.words == new.words or bool(old.verb and new.verb and old.verb <= new.words)


def _same_order(pair: Pair) -> bool:
    """The order matters in a comparison ("tea over coffee") and in a long statement."""
    shared = pair.old.words & pair.new.words
    if not pair.both("compares") and len(shared) <= _MOST_WORDS_IN_FREE_ORDER:
        return True
    return [word for word in pair.old.order if word in shared] == [word for word in pair.new.order if word in shared]
