"""Whether a later claim denies or ends an earlier one, names it as the old value, or takes a denial back."""

from nightfold.language.extraction.gist import size
from nightfold.language.extraction.pair import SCALARS, SINGLE_VALUED, Pair, Relation, nested

_PLACES = frozenset({"employer", "residence", "occupation"})


def is_gone(pair: Pair) -> bool:
    """Whether the later is the "my cat Miso died" to the earlier's "I have a cat called Miso"."""
    old, new = pair.old, pair.new
    if "ended" not in new.traits or new.words or not new.who or old.who or old.verb or old.special:
        return False
    return new.who <= old.words or set("".join(new.who)) <= old.words


def names_old_value(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if not new.replaces or not (new.replaces <= old.mentioned or nested(new.replaces, old.value)):
        return False
    other_topic = old.topic and new.topic and not old.topic & new.topic
    only_qualifies = new.replaces <= old.modifiers - old.value - old.values()
    in_passing = size(old.words - new.replaces - new.words) > 2 and new.replaces.isdisjoint(old.value | old.values())
    return not (_is_protected(pair) or other_topic or only_qualifies or in_passing)


def _is_protected(pair: Pair) -> bool:
    """Giving up coffee ends no allergy to it, and no job at a coffee shop."""
    old, new = pair.old, pair.new
    special = old.special - {"like"}
    if not special or new.special:
        return bool(special) and special != new.special
    named = new.words | new.replaces
    left_it = special <= _PLACES and bool(old.value) and (old.value <= named or (named <= old.value and not new.kinds))
    return not (left_it or (special == {"employer"} and new.words <= old.extra))


def denial(pair: Pair) -> Relation:
    """A negation ends what it covers: "no coffee any more" ends "Sumatran coffee every morning"."""
    old, new = pair.old, pair.new
    ended = "ended" in new.traits
    denied = new.context(["day"] if ended and "day" not in old.kinds else [])
    same_attribute = old.special == new.special
    if ended and same_attribute and old.special & SINGLE_VALUED and (not denied or nested(old.value, new.value)):
        return Relation.SUPERSEDES
    named = (old.values() & new.values()) - old.values(*SCALARS)
    if ended and named and len(denied - old.mentioned) <= 1 and not pair.contested:
        denied = named  # "Sold the old Corolla": one word more does not make it another car.
    if not denied or not denied <= old.mentioned or _is_protected(pair):
        return Relation.UNRELATED
    if not same_attribute and (new.special or ("like" in old.special and not ended)):
        return Relation.UNRELATED
    if not ended and (old.verb != new.verb or pair.either("consumes") != pair.both("consumes")):
        return Relation.UNRELATED
    partly = "listed" in old.traits - new.traits
    return Relation.CONFLICTS if partly else Relation.SUPERSEDES


def revival(pair: Pair) -> Relation:
    """What was denied or given up holds again."""
    old, new = pair.old, pair.new
    ended = "ended" in old.traits
    denied = old.context(["day"] if ended else [])
    if not denied or not denied <= new.mentioned or old.special != new.special:
        return Relation.UNRELATED
    if (old.verb != new.verb and not ended) or denied <= new.modifiers - old.modifiers:
        return Relation.UNRELATED
    if denied == new.words or (pair.cued and len(new.words - denied) <= 2):
        return Relation.SUPERSEDES
    return Relation.CONFLICTS if old.verb == new.verb and not ended else Relation.UNRELATED
