"""Describes in numbers what two claims share and where they part, for the classifier in `appraisal`."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from nightfold.language.extraction.gist import ROOT, Gist, size
from nightfold.language.extraction.pair import SCALARS, Pair
from nightfold.schemas.claims import Claim

_SHORTEST_PART = 4
_MANY = 5
_DIGITS = re.compile(r"[0-9]+")


def describe(older: Claim, newer: Claim, pair: Pair, commonness: Mapping[str, float]) -> dict[str, float]:
    """`commonness` runs from 0, for a word that tells what a statement is about, to 1."""
    found = _words(pair, commonness) | _values(pair) | {"cued": pair.cued, "strong": pair.strong}
    for side, claim, gist in ("old", older, pair.old), ("new", newer, pair.new):
        marks = (claim.tense, claim.cue, *gist.traits, *gist.attribute, *(gist.kinds.keys() & SCALARS))
        parts = ("who", "topic", "label", "verb", "tail", "context_words")
        found |= dict.fromkeys((f"{side} {mark}" for mark in marks if mark), 1)
        found |= {f"{side} has {part}": bool(getattr(gist, part)) for part in parts}
        found |= {f"{side} denies": not claim.polarity, f"{side} doubt": 2 * (1 - claim.confidence)}
        found[f"{side} size"] = min(gist.size, 2 * _MANY) / _MANY
    return found


def held(words: Iterable[str], among: frozenset[str]) -> frozenset[str]:
    """Those of the words that are among the others, if only as a part of a compound or by their root."""
    long = [other for other in among if len(other) >= _SHORTEST_PART and other.isalpha()]
    return frozenset(word for word in words if word in among or _is_akin(word, long))


def _is_akin(word: str, others: list[str]) -> bool:
    if len(word) >= _SHORTEST_PART and word.isalpha():
        start, end = word[:ROOT], word[-ROOT - 1 :]
        for other in others:
            if other.startswith(start) or other.endswith(end) or other in word:
                return True
    return False


def _words(pair: Pair, commonness: Mapping[str, float]) -> dict[str, float]:
    old, new = pair.old, pair.new
    before, after = old.words | old.who | old.topic, new.words | new.who | new.topic
    shared = held(before, new.everything)
    recalled = shared | held(before - shared, new.context_words | new.replaces)
    lost, gained = before - recalled, after - held(after, old.everything)
    anchors = recalled - old.values(*SCALARS)
    telling = [1 - commonness.get(word, 0) for word in anchors]
    amounts = {
        "shared": size(shared),
        "recalled": size(recalled - shared),
        "exactly shared": size(before & after),
        "lost": size(lost),
        "lost nouns": size(lost - old.values() - old.verb),
        "gained": size(gained),
        "gained nouns": size(gained - new.values() - new.verb),
        "telling": sum(telling),
        "telling lost": sum(size([word]) * (1 - commonness.get(word, 0)) for word in lost - old.values()),
        "telling gained": sum(size([word]) * (1 - commonness.get(word, 0)) for word in gained - new.values()),
        "shared pairs": len(set(pairwise(old.order)) & set(pairwise(new.order))),
    }
    return {name: min(amount, _MANY) / 2 for name, amount in amounts.items()} | {
        "most telling": max(telling, default=0),
        "rarest lost": max((1 - commonness.get(word, 0) for word in lost), default=0),
        "rarest gained": max((1 - commonness.get(word, 0) for word in gained), default=0),
        "old covered": _share(recalled, before),
        "new covered": _share(after - gained, after),
        "old topic covered": _share(recalled, old.topic),
        "new topic covered": _share(after - gained, new.topic),
        "old label covered": _share(recalled, old.label),
        "new label covered": _share(after - gained, new.label),
        "old who covered": _share(recalled, old.who),
        "new who covered": _share(after - gained, new.who),
        "same verb": bool(old.verb & recalled or old.extra & new.extra),
        "same link": bool(old.link & new.link),
        "same attribute": bool(old.special & new.special),
        "shared qualifier": bool(shared & (old.modifiers ^ new.modifiers)),
        "lost qualifier": _qualifies(old, lost, shared),
        "gained qualifier": _qualifies(new, gained, after - gained),
        "lost first": not lost.isdisjoint(old.order[:1]),
        "lost last": not lost.isdisjoint(old.order[-1:]),
        "gained first": not gained.isdisjoint(new.order[:1]),
        "gained last": not gained.isdisjoint(new.order[-1:]),
        "lost value": bool(lost & (old.value | old.values())),
        "gained value": bool(gained & (new.value | new.values())),
    }


def _values(pair: Pair) -> dict[str, float]:
    old, new = pair.old, pair.new
    before, after = old.values("number", "identifier"), new.values("number", "identifier")
    found = {f"other {kind}": 1.0 for kind in pair.contested & SCALARS}
    return found | {
        "other thing": bool(pair.contested - SCALARS),
        "kinds contested": len(pair.contested) / 2,
        "kinds lost": len(old.kinds.keys() - new.kinds.keys()) / 2,
        "kinds gained": len(new.kinds.keys() - old.kinds.keys()) / 2,
        "same value": bool(old.values() & new.values()),
        "same unit": bool(old.units & new.units),
        "like amounts": max((_likeness(a, b) for a in before - after for b in after - before), default=0),
        "like shapes": not {_DIGITS.sub("0", a) for a in before - after}.isdisjoint(
            _DIGITS.sub("0", b) for b in after - before
        ),
    }


def _likeness(first: str, second: str) -> float:
    """A rent or a weight changes by a part of itself. From 0 to 1."""
    amounts = [float(match[0]) for number in (first, second) if (match := _DIGITS.search(number.replace(",", "")[:15]))]
    return min(amounts) / max(amounts) if len(amounts) == 2 and max(amounts) else 0


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return size(part & whole) / size(whole) if whole else 0


def _qualifies(gist: Gist, own: frozenset[str], shared: frozenset[str]) -> bool:
    """Whether a word of its own stands just before a shared one, as "guest" does before "wifi"."""
    return any(first in own and second in shared for first, second in pairwise(gist.order))
