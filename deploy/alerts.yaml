# Prometheus alert rules. Each alert has a section of the same name in docs/operations.md.
# Every process reports the gauges of the whole pipeline, hence the max() and min().
groups:
  - name: nightfold
    rules:
      - alert: NightfoldDown
        expr: absent(nightfold_healthy)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Nightfold process answers Prometheus.
          runbook: docs/operations.md#nightfolddown

      - alert: NightfoldUnhealthy
        expr: min(nightfold_healthy) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A server is unreachable or the pipeline is stuck. `nightfold status` says which.
          runbook: docs/operations.md#nightfoldunhealthy

      - alert: NightfoldIncident
        expr: max(nightfold_incidents) > 0
        labels: {severity: critical}
        annotations:
          summary: The log and the store disagree about the past, and events may be lost.
          runbook: docs/operations.md#nightfoldincident

      - alert: NightfoldFallingBehind
        expr: max(nightfold_oldest_pending_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The oldest pending record has waited {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#nightfoldfallingbehind

      - alert: NightfoldPartitionHalted
        expr: max(nightfold_halted_partitions) > 0
        labels: {severity: critical}
        annotations:
          summary: A worker has met a command from a newer release.
          runbook: docs/operations.md#nightfoldpartitionhalted

      - alert: NightfoldDeadLetters
        expr: max(nightfold_dead_letters) - max(nightfold_dead_letters offset 1h) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} records were set aside in the last hour."
          runbook: docs/operations.md#nightfolddeadletters

      - alert: NightfoldConsolidationOverdue
        # For a nightly schedule. The gauge is 0 until the first run, which a new system is given a day for.
        expr: |
          time() - max(nightfold_last_consolidation_timestamp_seconds > 0) > 30 * 3600
          or max(nightfold_last_consolidation_timestamp_seconds) == 0 and on () count(nightfold_healthy offset 30h)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No consolidation has finished for 30 hours.
          runbook: docs/operations.md#nightfoldconsolidationoverdue

      - alert: NightfoldRequestsFailing
        expr: |
          sum(rate(nightfold_request_seconds_count{status=~"5.."}[5m]))
          / sum(rate(nightfold_request_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of HTTP requests fail."
          runbook: docs/operations.md#nightfoldrequestsfailing

      - alert: NightfoldSearchSlow
        expr: |
          histogram_quantile(0.95, sum by (le) (rate(nightfold_request_seconds_bucket{route="POST /v1/search"}[5m])))
          > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One search in twenty takes over {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#nightfoldsearchslow
