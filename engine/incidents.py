"""Disagreements of the log and the store about the past: finding them, wording them and acknowledging them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nightfold.engine.backends import Backends
from nightfold.schemas.base import utc_now
from nightfold.schemas.reports import Incident, IncidentKind
from nightfold.storage.checkpoints import Checkpoint

_WORDINGS: dict[str, str] = {
    IncidentKind.LOG_WENT_BACK: (
        "The log has lost its tail, or was put back from an older copy. New records are applied, and any that were "
        "still waiting in it are lost"
    ),
    IncidentKind.LOG_REPLACED: (
        "The log was deleted and made anew. New records are applied, and any that were still waiting in the old one "
        "are lost"
    ),
    IncidentKind.RECORDS_LOST: (
        "{records:,} records left the log before this store had them: they expired unread, or the store was wiped or "
        "put back from an older copy. They are lost, erasures among them"
    ),
    IncidentKind.STORE_WENT_BACK: (
        "The store was wiped or put back from an older copy. The workers apply the log to it again"
    ),
}


class Incidents:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends

    def recorded(self) -> list[Incident]:
        """Those that a worker has recorded, and nobody has acknowledged. The log is not asked."""
        return [incident for incident in self._backends.tables.incidents.find() if not incident.acknowledged]

    def current(self) -> list[Incident]:
        """The open incidents, with those that no worker has recorded yet."""
        unseen = list(self._unrecorded())
        known = {incident.id: incident for incident in (*unseen, *self._backends.tables.incidents.find())}
        return [incident for incident in known.values() if not incident.acknowledged]

    def acknowledge(self) -> list[Incident]:
        done = [incident.model_copy(update={"acknowledged": True}) for incident in self.current()]
        self._backends.tables.incidents.put(*done)
        return done

    def _unrecorded(self) -> Iterator[Incident]:
        tables, log, now = self._backends.tables, self._backends.log, utc_now()
        before = {checkpoint.partition: checkpoint for checkpoint in tables.checkpoints.find()}
        extents = log.extents({partition: checkpoint.latest for partition, checkpoint in before.items()})
        # A worker would have seen it, and commits over markers a moment before it writes them down.
        committed = log.committed() if log.backlog().workers == 0 else {}
        after = {checkpoint.partition: checkpoint for checkpoint in tables.checkpoints.find()}
        # A store with users and no checkpoints is of format 1, and the first worker will tell how far it has come.
        is_new = not after and not any(tables.scopes.find(limit=1))
        for partition, extent in extents.items():
            checkpoint = after.get(partition) or (Checkpoint.beginning(extent) if is_new else None)
            if checkpoint is None or before.get(partition) != after.get(partition):
                continue
            if incident := checkpoint.against(extent, now)[1]:
                yield incident
            elif checkpoint.generation == extent.generation and committed.get(partition, 0) > checkpoint.offset + 1:
                yield checkpoint.incident(IncidentKind.STORE_WENT_BACK, now)


def describe_incidents(incidents: Sequence[Incident]) -> Iterator[str]:
    """One sentence for each kind, however many partitions it struck."""
    by_kind: defaultdict[str, list[Incident]] = defaultdict(list)
    for incident in incidents:
        by_kind[incident.kind].append(incident)
    for kind, same in by_kind.items():
        what = _WORDINGS.get(kind, kind).format(records=sum(incident.records or 0 for incident in same))
        since = min((incident.since for incident in same if incident.since), default=None)
        whole = f" The store was whole up to {since:%Y-%m-%d %H:%M:%S} UTC." if since else ""
        remedy = f"Follow {kind} under NightfoldIncident in docs/operations.md, then run `nightfold acknowledge`."
        yield f"{what}.{whole} {remedy}"
