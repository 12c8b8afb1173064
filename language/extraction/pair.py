"""An earlier and a later claim side by side."""

from collections.abc import Collection
from dataclasses import replace
from enum import Enum

from nightfold.language.extraction.gist import Gist
from nightfold.schemas.claims import Claim

SINGLE_VALUED = frozenset({"residence", "employer", "occupation", "name", "nickname", "age", "birthday", "origin"})
# Kinds that measure or date something, and so mean nothing without the words around them.
SCALARS = frozenset({"day", "daytime", "number", "email", "identifier", "colour"})


class Relation(Enum):
    SAME = "same"
    SUPERSEDES = "supersedes"
    CONFLICTS = "conflicts"
    UNRELATED = "unrelated"


def nested(first: frozenset[str], second: frozenset[str]) -> bool:
    return bool(first and second) and (first <= second or second <= first)


class Pair:
    def __init__(self, older: Claim, newer: Claim) -> None:
        old, new = Gist.load(older.gist), Gist.load(newer.gist)
        self.old, self.new = old, new = _as_person(old, new), _as_person(new, old)
        # Two statements about "the new car" tell of no change between them.
        same_novelty = self.both("new") and "merely_new" in new.traits and not new.replaces
        self.cued = newer.cue in {"change", "correction"} and not same_novelty
        """The later one has a sign of change, if only a "now"."""
        self.strong = "strong" in new.traits and not same_novelty
        """The later one says outright that something was changed."""
        self.contested = {
            kind for kind in old.kinds.keys() & new.kinds.keys() if not nested(old.kinds[kind], new.kinds[kind])
        }
        """The kinds of which the two name different values."""

    def either(self, *traits: str) -> bool:
        return not (self.old.traits.isdisjoint(traits) and self.new.traits.isdisjoint(traits))

    def both(self, trait: str) -> bool:
        return trait in self.old.traits and trait in self.new.traits

    def share_context(self, kinds: Collection[str]) -> bool:
        """Whether they speak of the same thing, values of these kinds aside."""
        old, new = self.old, self.new
        if (old.topic and old.topic <= new.extra) or (new.topic and new.topic <= old.extra):
            return True
        before, after = old.context(kinds), new.context(kinds)
        if (before - after) & old.modifiers and (after - before) & new.modifiers:
            return False  # The grant application is not the ethics application.
        shared = (before & after) - old.verb - new.verb
        return nested(before, after) or (bool(shared) and 2 * len(shared) >= min(len(before), len(after)))


def _as_person(gist: Gist, other: Gist) -> Gist:
    """Some statements show whom they are about only beside another."""
    if gist.who or not gist.topic:
        return gist
    if gist.topic <= other.topic and "strong" in gist.traits and "mine" not in gist.traits:
        return replace(gist, who=other.who)  # "The piano lesson moved" after "my daughter's piano lesson".
    if gist.topic < other.who:
        return replace(gist, who=gist.topic, topic=frozenset(), words=gist.words - gist.topic)  # "Tom" is the brother.
    return gist
