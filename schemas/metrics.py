"""Prometheus metrics, under stable names. No label holds an id or any text of a user's."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

# Our own registry, so that a host program's metrics are left alone.
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)

OUTCOMES = Counter("nightfold_outcomes", "Records applied, by outcome.", ["outcome"], registry=REGISTRY)
RETRIES = Counter("nightfold_batch_retries", "Batches put off by an outage.", registry=REGISTRY)
HALTED = Gauge("nightfold_halted_partitions", "Partitions stopped by a newer command.", registry=REGISTRY)
BATCH_SECONDS = Histogram("nightfold_batch_seconds", "Time to apply a batch.", buckets=_SECONDS, registry=REGISTRY)
DELAY_SECONDS = Histogram(
    "nightfold_publish_to_stored_seconds", "From the log's receipt to stored.", buckets=_SECONDS, registry=REGISTRY
)
REQUEST_SECONDS = Histogram(
    "nightfold_request_seconds", "HTTP requests.", ["route", "status"], buckets=_SECONDS, registry=REGISTRY
)
HEALTHY = Gauge("nightfold_healthy", "1 while `nightfold status` would pass.", registry=REGISTRY)
LAG = Gauge("nightfold_lag_records", "Records accepted and not yet applied.", registry=REGISTRY)
OLDEST_PENDING = Gauge("nightfold_oldest_pending_seconds", "Age of the oldest such record.", registry=REGISTRY)
INCIDENTS = Gauge("nightfold_incidents", "Unacknowledged disagreements of log and store.", registry=REGISTRY)
DEAD_LETTERS = Gauge("nightfold_dead_letters", "Dead letters held.", registry=REGISTRY)
FAILED_EXTRACTIONS = Gauge("nightfold_failed_extractions", "Turns that the LLM failed on.", registry=REGISTRY)
LAST_CONSOLIDATION = Gauge(
    "nightfold_last_consolidation_timestamp_seconds", "When a consolidation last finished.", registry=REGISTRY
)
