"""How a later claim bears on an earlier one. Similarity plays no part, and in doubt both stand."""

import re
from collections.abc import Collection
from dataclasses import replace
from enum import Enum
from functools import lru_cache

from nightfold.language.extraction.gist import Gist
from nightfold.schemas.claims import Claim

SINGLE_VALUED = frozenset({"residence", "employer", "occupation", "name", "nickname", "age", "birthday", "origin"})

_PLAIN = frozenset({"own", "use"})
# Kinds that measure or date something, and so mean nothing without the words around them.
_SCALARS = frozenset({"day", "daytime", "number", "email", "identifier", "colour"})
# Kinds of which several values hold at once.
_ACCUMULATING = frozenset({"condition", "restriction", "occupation", "meat", "alcohol", "country", "device"})
_QUALIFIERS = frozenset({"day", "daytime", "device"})
_MOST_ADDED_WORDS = 4


class Relation(Enum):
    SAME = "same"
    SUPERSEDES = "supersedes"
    CONFLICTS = "conflicts"
    UNRELATED = "unrelated"


def detail(claim: Claim) -> float:
    """Higher for the more informative wording, which survives a merge."""
    return len({*claim.gist.get("words", ()), *claim.gist.get("extra", ()), *claim.gist.get("who", ())})


def relate(older: Claim, newer: Claim) -> Relation:
    if _spelling(older.text) == _spelling(newer.text) and older.dates == newer.dates:
        return Relation.SAME
    old, new = Gist.load(older.gist), Gist.load(newer.gist)
    old, new = _as_person(old, new), _as_person(new, old)
    if not _same_person(old, new):
        return Relation.SUPERSEDES if _is_gone(old, new) else Relation.UNRELATED
    alike = older.polarity == newer.polarity and older.tense == newer.tense
    if alike and not new.replaces & old.words and _repeats(old, new, adds=newer.cue == "addition"):
        return Relation.SAME
    if older.tense != newer.tense:
        return _across_time(older, newer, old, new)
    if older.tense == "past" and newer.cue != "correction":
        return Relation.UNRELATED
    if older.polarity and _names_old_value(old, new):
        return Relation.SUPERSEDES
    if older.polarity != newer.polarity:
        return _denial(old, new) if older.polarity else _revival(old, new, cued=newer.cue is not None)
    if not newer.polarity or newer.cue == "addition":
        return Relation.UNRELATED
    return _new_value(old, new, cued=newer.cue is not None)


@lru_cache(maxsize=4096)
def _spelling(text: str) -> list[str]:
    return re.findall(r"\w+|[-+<>$€£%#](?=\d)|(?<=\w)[+#]+", text.casefold())


def _nested(first: frozenset[str], second: frozenset[str]) -> bool:
    return bool(first and second) and (first <= second or second <= first)


def _same_person(old: Gist, new: Gist) -> bool:
    return old.who == new.who or _nested(old.who, new.who)


def _is_gone(old: Gist, new: Gist) -> bool:
    """ "My cat Miso died" ends "I have a cat called Miso"."""
    letters = frozenset("".join(new.who))
    named = bool(new.who) and (new.who <= old.words or letters <= old.words)
    return "ended" in new.traits and not new.words and named and not old.who and not old.verb


def _contested(old: Gist, new: Gist) -> set[str]:
    """Kinds of which the two name different values."""
    return {kind for kind in old.kinds.keys() & new.kinds.keys() if not _nested(old.kinds[kind], new.kinds[kind])}


def _context(gist: Gist, kinds: Collection[str]) -> frozenset[str]:
    return gist.words.difference(*(gist.kinds.get(kind, ()) for kind in kinds))


def _repeats(old: Gist, new: Gist, *, adds: bool) -> bool:
    if "impersonal" in old.traits | new.traits:
        return bool(old.order) and old.order == new.order and old.link == new.link and "equates" in old.traits
    if _contested(old, new) or not _same_predicate(old, new) or not _same_order(old, new):
        return False
    if old.attribute == new.attribute and old.attribute & SINGLE_VALUED and _nested(old.value, new.value):
        return old.topic == new.topic and (old.value == new.value or _nested(old.words, new.words))
    if adds and ("own" in new.attribute or old.words != new.words):
        return False
    if old.topic and new.topic and old.topic != new.topic and old.words != new.words:
        return False
    short, long = sorted((old, new), key=lambda gist: len(gist.words))
    if (long.words - short.words) & long.topic and short.topic:
        return False
    return _nested(short.words, long.words) and not _narrows(short, long)


def _narrows(short: Gist, long: Gist) -> bool:
    """The longer speaks of something else ("tea", "tea ceremonies"), or says far more."""
    added = long.words - short.words
    most = _MOST_ADDED_WORDS * (1 if all(len(word) > 1 or word.isascii() for word in added) else 2)
    typed = frozenset().union(*(short.kinds.get(kind, ()) for kind in ("diet", "restriction", "spelling", "units")))
    return len(added) > most or bool(
        (short.words - short.modifiers - short.verb - typed) & long.modifiers - short.topic
    )


def _same_predicate(old: Gist, new: Gist) -> bool:
    first, second = old.attribute - _PLAIN, new.attribute - _PLAIN
    if first and second:
        return first == second or first | second == {"like", "instruction"}
    if first or second:
        other = new if first else old
        return first | second == {"like"} and (
            "favourite" in other.traits or old.words == new.words and bool(other.verb)
        )
    return old.verb == new.verb or old.words == new.words or bool(old.verb and new.verb and old.verb <= new.words)


def _same_order(old: Gist, new: Gist) -> bool:
    """ "Tea over coffee" is not "coffee over tea". In a short plain statement the order is free."""
    shared = old.words & new.words
    if "compares" not in old.traits & new.traits and len(shared) <= 6:
        return True
    return [word for word in old.order if word in shared] == [word for word in new.order if word in shared]


def _across_time(older: Claim, newer: Claim, old: Gist, new: Gist) -> Relation:
    same_matter = old.attribute == new.attribute and old.verb == new.verb
    if older.tense == "present" and "former" in new.traits and older.polarity and newer.polarity and same_matter:
        return _denial(old, new)
    if older.tense != "future" or newer.tense == "past":
        return Relation.UNRELATED
    if not newer.polarity:
        return _denial(old, new) if "ended" in new.traits else Relation.UNRELATED
    came_true = same_matter and _nested(old.value, new.value)
    moved = (
        newer.cue in {"change", "correction"} and "day" in _contested(old, new) and _shares_context(old, new, _SCALARS)
    )
    return Relation.SUPERSEDES if came_true or moved else Relation.UNRELATED


def _is_protected(old: Gist, new: Gist) -> bool:
    """Giving up coffee ends no allergy to it, and no job at a coffee shop."""
    special = old.attribute - _PLAIN - {"like"}
    if special and not new.attribute - _PLAIN:
        return not (
            special <= {"employer", "residence", "occupation"} and _nested(old.value, new.words | new.replaces)
        ) and not (special == {"employer"} and new.words <= old.extra)
    return bool(special) and old.attribute != new.attribute


def _names_old_value(old: Gist, new: Gist) -> bool:
    if not new.replaces or not (new.replaces <= old.mentioned or _nested(new.replaces, old.value)):
        return False
    other_topic = old.topic and new.topic and not old.topic & new.topic
    return (
        not _is_protected(old, new) and not other_topic and not new.replaces <= old.modifiers - old.value - _typed(old)
    )


def _typed(gist: Gist) -> frozenset[str]:
    return frozenset().union(*gist.kinds.values())


def _denial(old: Gist, new: Gist) -> Relation:
    """A negation ends what it covers: "no coffee any more" ends "Sumatran coffee every morning"."""
    ended = "ended" in new.traits
    denied = _context(new, ["day"] if ended and "day" not in old.kinds else [])
    same_attribute = bool(old.attribute) and old.attribute == new.attribute
    if ended and same_attribute and old.attribute & SINGLE_VALUED and (not denied or _nested(old.value, new.value)):
        return Relation.SUPERSEDES
    if ended and (typed := _typed(new) & _typed(old)) and len(denied - old.mentioned) <= 1 and not _contested(old, new):
        denied = typed if not old.kinds.keys() & _SCALARS & new.kinds.keys() else denied
    if not denied or not denied <= old.mentioned or _is_protected(old, new):
        return Relation.UNRELATED
    if new.attribute - _PLAIN and not same_attribute:
        return Relation.UNRELATED
    if "like" in old.attribute and not same_attribute and not ended:
        return Relation.UNRELATED
    if not ended and (old.verb != new.verb or ("consumes" in old.traits) != ("consumes" in new.traits)):
        return Relation.UNRELATED
    partly = "listed" in old.traits and "listed" not in new.traits
    return Relation.CONFLICTS if partly else Relation.SUPERSEDES


def _revival(old: Gist, new: Gist, *, cued: bool) -> Relation:
    """What was denied or given up holds again."""
    denied = _context(old, ["day"] if "ended" in old.traits else [])
    if not denied or not denied <= new.mentioned:
        return Relation.UNRELATED
    if old.attribute - _PLAIN != new.attribute - _PLAIN or (old.verb != new.verb and "ended" not in old.traits):
        return Relation.UNRELATED
    return Relation.SUPERSEDES if cued or denied == new.words else Relation.CONFLICTS


def _new_value(old: Gist, new: Gist, *, cued: bool) -> Relation:
    if "temporary" in new.traits - old.traits and not new.topic:
        return Relation.UNRELATED
    if old.attribute & new.attribute & SINGLE_VALUED:
        return _new_single_value(old, new, cued=cued)
    if (old.attribute | new.attribute) & {*SINGLE_VALUED, "allergy"}:
        return Relation.UNRELATED
    if "compares" in old.traits & new.traits and old.words == new.words and old.attribute == new.attribute == {"like"}:
        return Relation.SUPERSEDES
    if old.topic and new.topic and old.topic != new.topic and not (cued and _topics_meet(old, new)):
        return Relation.UNRELATED
    if cued and "diet" in old.kinds and "meat" in new.kinds and "consumes" in new.traits:
        return Relation.SUPERSEDES
    contested = _contested(old, new)
    if old.topic == new.topic and "equates" in old.traits & new.traits:
        return _new_equation(old, new, contested, cued=cued)
    if "impersonal" in old.traits | new.traits and not cued:
        return Relation.UNRELATED
    if contested - _ACCUMULATING:
        return _new_value_of_kind(old, new, contested, cued=cued)
    return Relation.SUPERSEDES if cued and not contested and _rewords_frame(old, new) else Relation.UNRELATED


def _topics_meet(old: Gist, new: Gist) -> bool:
    return new.topic <= old.mentioned or old.topic <= new.mentioned


def _new_single_value(old: Gist, new: Gist, *, cued: bool) -> Relation:
    before, after = old.value or old.words, new.value or new.words
    if old.topic != new.topic or not before or not after or (before <= new.words or after <= old.words):
        return Relation.UNRELATED
    if not cued and ("country" in old.kinds) != ("country" in new.kinds) and "residence" in old.attribute | {"origin"}:
        return Relation.UNRELATED
    doubtful = {"one_of_many", "inferred"} & (old.traits | new.traits)
    return Relation.CONFLICTS if doubtful and not cued else Relation.SUPERSEDES


def _new_equation(old: Gist, new: Gist, contested: set[str], *, cued: bool) -> Relation:
    """Both say what the same thing is: "my editor is …"."""
    before, after = old.words - old.topic, new.words - new.topic
    if not before or not after or (_nested(before, after) and not contested):
        return Relation.UNRELATED
    if not contested:
        scalars = old.kinds.keys() & _SCALARS != new.kinds.keys() & _SCALARS
        named = "product" in old.traits & new.traits
        if (scalars and not named and "strong" not in new.traits) or (old.link != new.link and not cued):
            return Relation.UNRELATED
        if scalars and not named and min(len(before - _typed(old)), len(after - _typed(new))) == 0:
            return Relation.UNRELATED
    if "several" in old.traits and not (cued and (contested or "corrects" in new.traits)):
        return Relation.CONFLICTS if contested else Relation.UNRELATED
    if "impersonal" in old.traits | new.traits and not cued and not contested:
        return Relation.CONFLICTS
    return Relation.SUPERSEDES


def _shares_context(old: Gist, new: Gist, kinds: Collection[str]) -> bool:
    before, after = _context(old, kinds), _context(new, kinds)
    if (old.topic and old.topic <= new.extra) or (new.topic and new.topic <= old.extra):
        return True
    shared = (before & after) - old.verb - new.verb
    if (before - after) & old.modifiers and (after - before) & new.modifiers:
        return False
    return _nested(before, after) or (bool(shared) and 2 * len(shared) >= min(len(before), len(after)))


def _new_value_of_kind(old: Gist, new: Gist, contested: set[str], *, cued: bool) -> Relation:
    """Both name a day, a number, an editor or a diet, and not the same one."""
    things = contested - _SCALARS - _ACCUMULATING
    if things and contested & _QUALIFIERS:
        return Relation.UNRELATED
    ignored = contested | ({"device", "day", "daytime", "number"} if things else _SCALARS)
    before, after = _context(old, ignored), _context(new, ignored)
    if "instruction" in old.attribute & new.attribute:
        fits = not before or not after or _nested(before, after) or "language" not in things
        return Relation.SUPERSEDES if things and fits or before == after else Relation.UNRELATED
    if not cued:
        return (
            _uncued(old, new, contested) if before == after and old.attribute == new.attribute else Relation.UNRELATED
        )
    if ("like" in old.attribute) != ("like" in new.attribute) and not (
        "strong" in new.traits and "product" in old.traits
    ):
        return Relation.UNRELATED
    if things - {"language", "medication"} or (things and "strong" in new.traits):
        loose = "strong" in new.traits or not new.verb or old.verb == new.verb
        if loose and (not before - old.verb or not after - new.verb or ("strong" in new.traits and not old.topic)):
            return Relation.SUPERSEDES
    if things & {"language", "medication"} and "strong" not in new.traits:
        return Relation.UNRELATED
    units = old.units & new.units
    same_act = (not before and not after and old.verb == new.verb) or (
        units and not after - units and "strong" in new.traits
    )
    return Relation.SUPERSEDES if same_act or _shares_context(old, new, ignored) else Relation.UNRELATED


def _uncued(old: Gist, new: Gist, contested: set[str]) -> Relation:
    """The same words around another value, and no sign of a change."""
    if contested == {"status"}:
        return Relation.SUPERSEDES
    if contested == {"number"} and (old.traits & new.traits) & {"measured", "single"} and _context(old, _SCALARS):
        return Relation.SUPERSEDES
    return Relation.CONFLICTS if contested == {"diet"} else Relation.UNRELATED


def _rewords_frame(old: Gist, new: Gist) -> bool:
    """With a sign of change, the same frame around a value of no known kind."""
    before, after = old.words - new.words, new.words - old.words
    if (
        not before - _qualifiers(old)
        or not after - _qualifiers(new)
        or ("like" in old.attribute) != ("like" in new.attribute)
    ):
        return False
    if any(one.topic and one.topic <= other.extra and other.verb for one, other in ((old, new), (new, old))):
        return True  # "My major is" and "I study" are one frame.
    if "single" in old.traits & new.traits and old.verb == new.verb and old.link == new.link:
        return old.topic == new.topic and ("number" in old.kinds) == ("number" in new.kinds)
    shared = (
        (old.words & new.words) - old.verb - new.verb - _qualifiers(old, but="device") - (old.modifiers ^ new.modifiers)
    )
    if not shared or (before & old.modifiers - _typed(old) and after & new.modifiers and not old.topic):
        return False
    if "several" in old.traits | new.traits or "own" in old.attribute & new.attribute:
        return "corrects" in new.traits
    if "equates" in old.traits:
        return old.topic <= shared and (not new.verb or "strong" in new.traits)
    if "equates" in new.traits or new.topic and "strong" in new.traits:
        return new.topic <= shared
    enough = len("".join(shared)) > 1
    return enough and (old.verb == new.verb or ("strong" in new.traits and not new.verb))


def _qualifiers(gist: Gist, but: str = "") -> frozenset[str]:
    return frozenset().union(*(gist.kinds.get(kind, ()) for kind in _QUALIFIERS - {but}))


def _as_person(gist: Gist, other: Gist) -> Gist:
    """In "Tom is vegan now" nothing marks a person, until it meets "my brother Tom"."""
    if gist.who or not gist.topic or not gist.topic < other.who:
        return gist
    return replace(gist, who=gist.topic, topic=frozenset(), words=gist.words - gist.topic)
