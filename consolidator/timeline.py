"""Settles which facts of one slot are current.

The result depends on the set of facts and their event times alone. So any arrival order, and any batch that was
cut off and delivered again, ends in the same state.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice

from nightfold.language.extraction.relations import Bearing, Relation, detail, relate
from nightfold.language.priority import giving_way
from nightfold.schemas.claims import Claim, MemoryType
from nightfold.schemas.memories import LinkType
from nightfold.schemas.stored import StoredMemory

_COMMON, _LATEST_FEW = 64, 8
_AS_LIKELY = 0.05
_LASTING, _PASSING = ("user_profile", "user_preference"), ("domain_knowledge", "user_event")
_LINKS: tuple[LinkType, ...] = ("merged_into", "superseded_by", "conflicts_with")


@dataclass(eq=False)
class _Cluster:
    """Facts that say the same, with nothing between them that replaced it."""

    best: StoredMemory
    members: list[StoredMemory]
    successor: "_Cluster | None" = None
    until: datetime | None = None
    rivals: "list[_Cluster]" = field(default_factory=list)
    inherited: MemoryType | None = None
    """The lasting type of what it replaced. A new phone number must not be pruned where the old one never was."""

    @property
    def type(self) -> MemoryType:
        own = claim_of(self.best).type
        return self.inherited if self.inherited and own in _PASSING else own


def claim_of(fact: StoredMemory) -> Claim:
    return fact.claim or Claim(text=fact.text)


def worth(fact: StoredMemory) -> tuple[bool, bool, float, float, str]:
    """The fact that is worth most survives a merge."""
    return fact.type == "user_constraint", fact.pinned, detail(claim_of(fact)), -fact.stated_at.timestamp(), fact.id


def is_held(fact: StoredMemory, other: StoredMemory) -> bool:
    """A restored fact gives way only to evidence that was stored after it was restored."""
    return fact.held_at is not None and other.created_at <= fact.held_at


def bears_on(fact: StoredMemory, other: StoredMemory) -> bool:
    older, newer = sorted((fact, other), key=_order)
    return relate(claim_of(older), claim_of(newer)).relation is not Relation.UNRELATED


def gather_evidence(fact: StoredMemory, copies: Iterable[StoredMemory] = ()) -> None:
    sources = {(s.fact_id, s.at): s for row in (fact, *copies) for s in row.own_sources() + row.absorbed}
    fact.sources = sorted(sources.values(), key=lambda source: (source.at, source.fact_id))
    fact.event_ids = list(dict.fromkeys(source.event_id for source in fact.sources if source.event_id))
    fact.valid_from = fact.sources[0].at if fact.sources else fact.stated_at


def settle(facts: Sequence[StoredMemory], at: datetime, by: str) -> list[StoredMemory]:
    """Bring all the facts of one slot up to date, in place, and return those that changed."""
    swept = {fact.id for fact in facts if fact.swept}
    live = [fact for fact in facts if not fact.swept and swept.isdisjoint(fact.linked("merged_into"))]
    changed = []
    for cluster in _clusters(live):
        for fact in cluster.members:
            before = _state(fact)
            if fact is cluster.best:
                _settle_survivor(cluster, at, by)
            else:
                _settle_copy(fact, cluster.best, at, by)
            if _state(fact) != before:
                changed.append(fact)
    return changed


def _state(fact: StoredMemory) -> object:
    sources = [source.fact_id for source in fact.sources]
    return fact.status, fact.type, fact.valid_until, list(fact.links), sources, fact.held_at


def _order(fact: StoredMemory) -> tuple[datetime, bool, tuple[int, int], str]:
    claim = claim_of(fact)
    return fact.stated_at, claim.cue in ("change", "correction"), claim.span, fact.id


def _clusters(facts: Sequence[StoredMemory]) -> list[_Cluster]:
    clusters: list[_Cluster] = []
    current = _Current()
    for fact in giving_way(sorted(facts, key=_order)):
        relations = _likeliest({cluster: _bearing(cluster, fact) for cluster in current.near(claim_of(fact))})
        home = next((cluster for cluster, relation in relations if relation is Relation.SAME), None)
        if home is None:
            home = _Cluster(fact, [])
            clusters.append(home)
        home.members.append(fact)
        home.best = max(home.best, fact, key=worth)
        current.add(home, claim_of(fact))
        for cluster, relation in relations:
            if relation is Relation.SUPERSEDES:
                cluster.successor, cluster.until = home, fact.stated_at
                home.inherited = cluster.type if cluster.type in _LASTING else home.inherited
                current.remove(cluster)
            elif relation is Relation.CONFLICTS:
                cluster.rivals.append(home)
                home.rivals.append(cluster)
    return clusters


def _likeliest(bearings: dict[_Cluster, Bearing]) -> list[tuple[_Cluster, Relation]]:
    """A new kitchen budget may look like an update of the bathroom's too, but less so."""
    best = max((chance for relation, chance in bearings.values() if relation is Relation.SUPERSEDES), default=0)
    return [
        (cluster, relation)
        for cluster, (relation, chance) in bearings.items()
        if relation is not Relation.SUPERSEDES or chance >= best - _AS_LIKELY
    ]


def _bearing(cluster: _Cluster, fact: StoredMemory) -> Bearing:
    newer = claim_of(fact)
    relation, _ = bearing = relate(claim_of(cluster.best), newer)
    if relation is Relation.UNRELATED or any(is_held(member, fact) for member in cluster.members):
        return Bearing(Relation.UNRELATED)
    if relation is Relation.SAME and all(is_held(fact, member) for member in cluster.members):
        return Bearing(Relation.UNRELATED)
    if relation is Relation.SUPERSEDES and cluster.members[-1].stated_at == fact.stated_at and not newer.cue:
        # Said at the same moment: nothing tells which is the newer.
        return Bearing(Relation.CONFLICTS)
    return bearing


class _Current:
    """The clusters that nothing has replaced yet, indexed so that a large slot costs no comparison of all pairs."""

    def __init__(self) -> None:
        self._by_term: defaultdict[str, dict[_Cluster, None]] = defaultdict(dict)
        self._terms: defaultdict[_Cluster, set[str]] = defaultdict(set)

    def add(self, cluster: _Cluster, claim: Claim) -> None:
        for term in claim.terms or [""]:
            self._by_term[term][cluster] = None
            self._terms[cluster].add(term)

    def remove(self, cluster: _Cluster) -> None:
        for term in self._terms.pop(cluster):
            del self._by_term[term][cluster]

    def near(self, claim: Claim) -> list[_Cluster]:
        """Every holder of a rare word is compared. A common word brings only its latest few."""
        holders = (self._by_term[term] for term in claim.terms or [""])
        latest = (islice(reversed(held), _COMMON if len(held) <= _COMMON else _LATEST_FEW) for held in holders)
        return list(dict.fromkeys(chain.from_iterable(latest)))


def _settle_copy(fact: StoredMemory, survivor: StoredMemory, at: datetime, by: str) -> None:
    if fact.linked("merged_into") != [survivor.id]:
        fact.note(at, "merged", f"says the same as {survivor.id}", by)
    fact.status, fact.valid_until, fact.archived_at = "merged", None, None
    for link_type in _LINKS:
        fact.relink(link_type, [survivor.id] if link_type == "merged_into" else [])
    gather_evidence(fact)


def _settle_survivor(cluster: _Cluster, at: datetime, by: str) -> None:
    fact = cluster.best
    known = len(fact.sources)
    gather_evidence(fact, cluster.members)
    if reinforced := len(fact.sources) > known:
        fact.note(at, "reinforced", f"said {len(fact.sources)} times", by)
    fact.relink("merged_into")
    fact.valid_until = cluster.until
    if not fact.authored:
        fact.type = cluster.type
    if cluster.successor:
        successor = cluster.successor.best.id
        if fact.linked("superseded_by") != [successor]:
            fact.note(at, "superseded", f"replaced by the later statement {successor}", by)
        fact.status, fact.archived_at = "superseded", None
        fact.relink("superseded_by", [successor])
        fact.relink("conflicts_with")
        return
    if fact.status != "active" and (fact.status != "archived" or reinforced):
        fact.note(at, "restored", "said again" if reinforced else "nothing replaces it any more", by)
        fact.status, fact.archived_at = "active", None
    fact.relink("superseded_by")
    rivals = {rival.best.id for rival in cluster.rivals if rival.successor is None}
    if new := rivals.difference(fact.linked("conflicts_with")):
        fact.note(at, "conflicted", f"disagrees with {min(new)}, and nothing tells which holds", by)
    fact.relink("conflicts_with", rivals)
