"""Decides which facts are current, by going through them as they were said, with their stored judgements.

The result depends on those and on event times alone. So any arrival order, and any batch that was cut off and
delivered again, ends in the same state, and a new judge changes nothing that it is not asked about.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from nightfold.consolidator import statuses
from nightfold.consolidator.sources import gather_sources
from nightfold.consolidator.vetoes import is_repeat, wording_of
from nightfold.language.wording import spelling
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import LinkType, Status
from nightfold.schemas.stored import Relation, StoredMemory

_LASTING, _PASSING = (
    (MemoryType.USER_PROFILE, MemoryType.USER_PREFERENCE),
    (MemoryType.DOMAIN_KNOWLEDGE, MemoryType.USER_EVENT),
)


@dataclass(eq=False)
class _Cluster:
    """Facts that say the same, with nothing between them that replaced it."""

    best: StoredMemory
    members: list[StoredMemory]
    successor: StoredMemory | None = None
    forgotten_by: StoredMemory | None = None

    @property
    def is_open(self) -> bool:
        return not (self.successor or self.forgotten_by)


def survivor_rank(fact: StoredMemory) -> tuple[bool, bool, float, int, int, float, str]:
    """The fact that is worth most survives a merge: the last to expire, the fuller, and of equal ones the first."""
    words = wording_of(fact).words
    fullness = sum(word.is_exact for word in words[1:]), len(words)
    lasts = fact.expires_at.timestamp() if fact.expires_at else math.inf
    return fact.pinned, fact.type == MemoryType.USER_CONSTRAINT, lasts, *fullness, -fact.stated_at.timestamp(), fact.id


def is_fixed(fact: StoredMemory) -> bool:
    """Its status came from a run, a request or the rules, and no judgement would give it again."""
    return fact.swept or fact.status == Status.WITHDRAWN or (not fact.judge and not statuses.is_current(fact))


def apply_judgements(facts: Mapping[str, StoredMemory], at: datetime, by: str) -> list[StoredMemory]:
    """Bring these facts up to date, in place, and return those that changed. They must hold whole families."""
    before = {fact.id: (fact.status, fact.type, fact.links) for fact in facts.values()}
    for cluster in _Replay(facts).clusters:
        _apply_to_cluster(cluster, at, by)
    moved = [fact for fact in facts.values() if (fact.status, fact.type, fact.links) != before[fact.id]]
    return [*moved, *gather_sources(facts.values(), at, by)]


def _apply_to_cluster(cluster: _Cluster, at: datetime, by: str) -> None:
    best, successor = cluster.best, cluster.successor
    for fact in cluster.members:
        if fact is not best and fact.linked(LinkType.MERGED_INTO) != [best.id]:
            statuses.merge(fact, best, at, by)
    if cluster.forgotten_by:
        statuses.withdraw(best, at, f"its speaker asked to forget it, in {cluster.forgotten_by.id}", by)
    elif is_fixed(best):
        return
    elif successor:
        statuses.supersede(best, successor, at, by)
        # A new phone number must not be pruned where the old one never was.
        if best.type in _LASTING and successor.type in _PASSING and not successor.authored:
            successor.type = best.type
    elif not statuses.is_current(best):
        statuses.reinstate(best, at, "nothing replaces it any more", by)


class _Replay:
    def __init__(self, facts: Mapping[str, StoredMemory]) -> None:
        self.clusters: list[_Cluster] = []
        self._facts = facts
        self._cluster_of: dict[str, _Cluster] = {}
        self._spelled: dict[tuple[str, ...], _Cluster] = {}
        earlier: defaultdict[str, dict[str, Relation]] = defaultdict(dict)
        for fact in facts.values():
            for judgement in fact.judgements:
                if other := facts.get(judgement.other):
                    first, second = (fact, other) if fact.order < other.order else (other, fact)
                    earlier[second.id][first.id] = judgement.relation
        for fact in sorted(facts.values(), key=lambda fact: fact.order):
            if not fact.dropped:
                self._take(fact, sorted(earlier[fact.id].items(), key=lambda item: facts[item[0]].order))

    def _take(self, fact: StoredMemory, earlier: list[tuple[str, Relation]]) -> None:
        known = [(self._facts[i], self._cluster_of[i], relation) for i, relation in earlier if i in self._cluster_of]
        home = self._place(fact, ((other, cluster) for other, cluster, how in known if how is Relation.SAME))
        for _, cluster, relation in known:
            members, replaces = (
                cluster.members,
                relation is Relation.REPLACES and cluster.is_open and cluster is not home,
            )
            if relation is Relation.FORGETS and all(statuses.may_withdraw(member, fact) for member in members):
                cluster.forgotten_by = cluster.forgotten_by or fact
            elif replaces and all(statuses.may_supersede(member, fact) for member in members):
                cluster.successor = fact

    def _place(self, fact: StoredMemory, same: Iterable[tuple[StoredMemory, _Cluster]]) -> _Cluster | None:
        survivor = self._facts.get(next(iter(fact.linked(LinkType.MERGED_INTO)), ""))
        if survivor and (is_fixed(fact) or (is_fixed(survivor) and survivor.status != Status.SUPERSEDED)):
            home = self._cluster_of.get(survivor.id)
        else:
            home = None if is_fixed(fact) else self._home(fact, same)
            if home is None:
                self.clusters.append(home := _Cluster(fact, []))
            home.members.append(fact)
            home.best = max(home.best, fact, key=survivor_rank)
            self._spelled[spelling(fact.text)] = home
        if home:
            self._cluster_of[fact.id] = home
        return home

    def _home(self, fact: StoredMemory, same: Iterable[tuple[StoredMemory, _Cluster]]) -> _Cluster | None:
        # No chains: it must say the same as the survivor's own words, or repeat words that do.
        homes = [cluster for other, cluster in same if spelling(other.text) == spelling(cluster.best.text)]
        if (twin := self._spelled.get(spelling(fact.text))) and self._repeats(fact, twin):
            homes.insert(0, twin)
        return next((home for home in homes if _takes(home, fact)), None)

    def _repeats(self, fact: StoredMemory, cluster: _Cluster) -> bool:
        """Facts that no judge has seen stay as the rules left them."""
        return any(is_repeat(member, fact) and (member.judge or fact.judge) for member in reversed(cluster.members))


def _takes(cluster: _Cluster, fact: StoredMemory) -> bool:
    copy, survivor = sorted((cluster.best, fact), key=survivor_rank)
    return cluster.is_open and not is_fixed(cluster.best) and statuses.may_merge(copy, survivor)
