# For `promtool test rules`: each alert stays quiet while all is well, and fires on its fault.
rule_files: [../../deploy/alerts.yaml]

tests:
  - name: one process loses its servers, then all are gone
    interval: 1m
    input_series:
      - {series: 'nightfold_healthy{pod="a"}', values: 1x20 0x10}
      - {series: 'nightfold_healthy{pod="b"}', values: 1x31}
    alert_rule_test:
      - {alertname: NightfoldDown, eval_time: 20m, exp_alerts: []}
      - {alertname: NightfoldUnhealthy, eval_time: 23m, exp_alerts: []}
      - alertname: NightfoldUnhealthy
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A server is unreachable or the pipeline is stuck. `nightfold status` says which.
              runbook: docs/operations.md#nightfoldunhealthy
      - alertname: NightfoldDown
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Nightfold process answers Prometheus.
              runbook: docs/operations.md#nightfolddown

  - name: an incident, until it is acknowledged
    interval: 1m
    input_series:
      - {series: 'nightfold_incidents', values: 0x10 2x10 0x10}
    alert_rule_test:
      - {alertname: NightfoldIncident, eval_time: 5m, exp_alerts: []}
      - alertname: NightfoldIncident
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The log and the store disagree about the past, and events may be lost.
              runbook: docs/operations.md#nightfoldincident
      - {alertname: NightfoldIncident, eval_time: 30m, exp_alerts: []}

  - name: lag, a halt and dead letters
    interval: 1m
    input_series:
      - {series: 'nightfold_oldest_pending_seconds', values: 2x70 120x20}
      - {series: 'nightfold_halted_partitions', values: 0x70 1x20}
      - {series: 'nightfold_dead_letters', values: 4x70 7x20}
    alert_rule_test:
      - {alertname: NightfoldFallingBehind, eval_time: 75m, exp_alerts: []}
      - {alertname: NightfoldPartitionHalted, eval_time: 70m, exp_alerts: []}
      - {alertname: NightfoldDeadLetters, eval_time: 70m, exp_alerts: []}
      - alertname: NightfoldFallingBehind
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The oldest pending record has waited 2m 0s.
              runbook: docs/operations.md#nightfoldfallingbehind
      - alertname: NightfoldPartitionHalted
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A worker has met a command from a newer release.
              runbook: docs/operations.md#nightfoldpartitionhalted
      - alertname: NightfoldDeadLetters
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 3 records were set aside in the last hour.
              runbook: docs/operations.md#nightfolddeadletters

  - name: consolidation stops
    interval: 4m
    input_series:
      - {series: 'nightfold_last_consolidation_timestamp_seconds', values: 3600x500}
      - {series: 'nightfold_healthy', values: 1x500}
    alert_rule_test:
      - {alertname: NightfoldConsolidationOverdue, eval_time: 29h, exp_alerts: []}
      - alertname: NightfoldConsolidationOverdue
        eval_time: 32h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No consolidation has finished for 30 hours.
              runbook: docs/operations.md#nightfoldconsolidationoverdue

  - name: consolidation never starts
    interval: 4m
    input_series:
      - {series: 'nightfold_last_consolidation_timestamp_seconds', values: 0x500}
      - {series: 'nightfold_healthy', values: 1x500}
    alert_rule_test:
      - {alertname: NightfoldConsolidationOverdue, eval_time: 29h, exp_alerts: []}
      - alertname: NightfoldConsolidationOverdue
        eval_time: 32h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No consolidation has finished for 30 hours.
              runbook: docs/operations.md#nightfoldconsolidationoverdue

  - name: requests begin to fail and to crawl
    interval: 1m
    input_series:
      - {series: 'nightfold_request_seconds_count{status="200"}', values: 0+90x60}
      - {series: 'nightfold_request_seconds_count{status="503"}', values: 0x29 10+10x30}
      - {series: 'nightfold_request_seconds_bucket{route="POST /v1/search",le="0.5"}', values: 0+100x29 2950+50x30}
      - {series: 'nightfold_request_seconds_bucket{route="POST /v1/search",le="1.0"}', values: 0+100x60}
      - {series: 'nightfold_request_seconds_bucket{route="POST /v1/search",le="+Inf"}', values: 0+100x60}
    alert_rule_test:
      - {alertname: NightfoldRequestsFailing, eval_time: 25m, exp_alerts: []}
      - {alertname: NightfoldSearchSlow, eval_time: 25m, exp_alerts: []}
      - alertname: NightfoldRequestsFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 10% of HTTP requests fail.
              runbook: docs/operations.md#nightfoldrequestsfailing
      - alertname: NightfoldSearchSlow
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One search in twenty takes over 950ms.
              runbook: docs/operations.md#nightfoldsearchslow
