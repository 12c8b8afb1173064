"""Whether a later claim gives a new value to what an earlier one states."""

from nightfold.language.extraction.gist import size
from nightfold.language.extraction.pair import SCALARS, SINGLE_VALUED, Pair, Relation, nested

# Kinds of which several values hold at once.
_ACCUMULATING = frozenset({"condition", "restriction", "occupation", "meat", "alcohol", "country", "device"})
# Kinds that are added to more often than replaced: only an outright change replaces one.
_COLLECTED = frozenset({"language", "medication", "code", "framework", "video"})
# Kinds that say when or where something holds.
_QUALIFIERS = "day", "daytime", "device"
# A longer statement is a story, which shares words with many others and replaces none.
_MOST_WORDS_IN_A_FRAME = 5


def update(pair: Pair) -> Relation:
    old, new = pair.old, pair.new
    if ("temporary" in new.traits - old.traits and not new.topic) or pair.either("remark"):
        return Relation.UNRELATED
    if old.special & new.special & SINGLE_VALUED:
        return _single_value(pair)
    if (old.special | new.special) & {*SINGLE_VALUED, "allergy"}:
        return Relation.UNRELATED
    if old.topic and new.topic and old.topic != new.topic:
        if not pair.cued or not (new.topic <= old.mentioned or old.topic <= new.mentioned):
            return Relation.UNRELATED
    elif pair.both("equates"):
        return _equation(pair)
    if pair.either("impersonal") and not pair.cued:
        return Relation.UNRELATED
    if pair.contested - _ACCUMULATING:
        return _value_of_a_kind(pair)
    replaced = _reverses(pair) or (pair.cued and not pair.contested and _same_frame(pair))
    return Relation.SUPERSEDES if replaced else Relation.UNRELATED


def _reverses(pair: Pair) -> bool:
    """A preference turned round, or a diet given up by eating what it excludes."""
    old, new = pair.old, pair.new
    if pair.both("compares") and old.words == new.words and old.special == new.special == {"like"}:
        return True
    return pair.cued and "diet" in old.kinds and "meat" in new.kinds and "consumes" in new.traits


def _single_value(pair: Pair) -> Relation:
    old, new = pair.old, pair.new
    before, after = old.value or old.words, new.value or new.words
    if old.topic != new.topic or not before or not after or before <= new.words or after <= old.words:
        return Relation.UNRELATED
    if pair.cued:
        return Relation.SUPERSEDES
    # A town and its country, or "a bank" and its name, may well be one place.
    if ("country" in old.kinds) != ("country" in new.kinds) or pair.either("unnamed") != pair.both("unnamed"):
        return Relation.UNRELATED
    if pair.either("inferred") and "name" in old.special:
        return Relation.UNRELATED
    return Relation.CONFLICTS if pair.either("one_of_many", "inferred") else Relation.SUPERSEDES


def _equation(pair: Pair) -> Relation:
    """Both say what the same thing is: "my editor is …"."""
    old, new = pair.old, pair.new
    if not pair.contested and not _comparable(pair):
        return Relation.UNRELATED
    if "several" in old.traits:
        means_this_one = pair.contested or "corrects" in new.traits or "kin" not in old.traits
        if not pair.cued or not means_this_one:
            return Relation.CONFLICTS if pair.contested else Relation.UNRELATED
    unsure = pair.either("impersonal") and not pair.cued and not pair.contested
    return Relation.CONFLICTS if unsure else Relation.SUPERSEDES


def _comparable(pair: Pair) -> bool:
    """Whether both values answer one question. "The party is on Friday" and "the party is at Tom's" do not."""
    old, new = pair.old, pair.new
    before, after = old.words - old.topic, new.words - new.topic
    if not before or not after or nested(before, after):
        return False
    if pair.both("product"):
        return pair.cued or old.link == new.link
    if before <= old.values(*SCALARS) or after <= new.values(*SCALARS):
        return False
    return pair.strong or old.link == new.link


def _value_of_a_kind(pair: Pair) -> Relation:
    """Both name a day, a number, an editor or a diet, and not the same one."""
    old, new = pair.old, pair.new
    things = pair.contested - SCALARS - _ACCUMULATING
    if things and not pair.contested.isdisjoint(_QUALIFIERS):
        return Relation.UNRELATED
    aside = pair.contested | ({*_QUALIFIERS, "number", "identifier"} if things else SCALARS)
    before, after = old.context(aside), new.context(aside)
    if old.special == new.special == {"instruction"}:
        same_purpose = not before or not after or nested(before, after) or "language" not in things
        replaced = before == after or (bool(things) and same_purpose)
    elif not pair.cued:
        return _uncued(pair) if before == after and old.special == new.special else Relation.UNRELATED
    elif old.special != new.special and not (pair.strong and old.traits & {"product", "compares"}):
        replaced = False
    elif things:
        plain = (not new.verb or old.verb == new.verb) and not (before - old.verb and after - new.verb)
        outright = pair.strong and not (old.topic and after)
        replaced = outright or pair.share_context(aside) or plain
        replaced = replaced and (pair.strong or not things <= _COLLECTED or bool(old.topic))
    else:
        same_measure = pair.strong and bool(old.units & new.units) and not after
        replaced = same_measure or (not before and not after and old.extra == new.extra) or pair.share_context(aside)
    return Relation.SUPERSEDES if replaced else Relation.UNRELATED


def _uncued(pair: Pair) -> Relation:
    """The same words around another value, and no sign of a change."""
    quantity = (pair.both("measured") or pair.both("single")) and pair.old.context(SCALARS)
    if pair.contested == {"status"} or (pair.contested == {"number"} and quantity):
        return Relation.SUPERSEDES
    return Relation.CONFLICTS if pair.contested == {"diet"} else Relation.UNRELATED


def _same_frame(pair: Pair) -> bool:
    """With a sign of change, the same frame around a value of no known kind."""
    old, new = pair.old, pair.new
    before, after = old.context(_QUALIFIERS) - new.words, new.context(_QUALIFIERS) - old.words
    if (
        not before
        or not after
        or old.special != new.special
        or max(old.size, new.size) > _MOST_WORDS_IN_A_FRAME + 2 * pair.strong
    ):
        return False
    if any(one.topic and one.topic <= other.extra and other.verb for one, other in ((old, new), (new, old))):
        return True  # "My major is" and "I study" are one frame.
    if pair.both("single") and old.extra == new.extra and old.link == new.link:
        return old.topic == new.topic and ("number" in old.kinds) == ("number" in new.kinds)
    shared = (old.context(_QUALIFIERS[:2]) & new.words) - old.verb - new.verb
    shared -= (old.modifiers ^ new.modifiers) - old.topic - (new.topic if "equates" in new.traits else frozenset())
    if len("".join(shared)) < 2 or (before & old.modifiers - old.values() and after & new.modifiers and not old.topic):
        return False
    if pair.either("kin") or old.attribute == new.attribute == {"own"}:
        return "corrects" in new.traits
    if "equates" in old.traits:
        return old.topic <= shared - new.modifiers and (
            pair.strong or (("own" in new.attribute or not new.verb) and old.link == new.link)
        )
    if new.topic and (new.topic != old.topic or new.verb):
        return "equates" in new.traits and new.topic <= shared and (pair.strong or bool(old.extra))
    same_act = old.verb == new.verb and (
        bool(old.extra & new.extra) or size(shared) >= 2 >= max(size(before), size(after))
    )
    return (
        same_act
        or (pair.strong and not new.verb and not old.topic)
        or (not old.verb and "device" in old.kinds and "device" in new.kinds)
    )
