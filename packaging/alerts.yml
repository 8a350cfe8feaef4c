# Prometheus alerts for what `ib-preflight health --format=prometheus` writes.
groups:
  - name: ib-preflight
    rules:
      - alert: RdmaNodeUnfit
        expr: ib_preflight_finding{severity=~"failure|unknown"} == 1
        for: 10m
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }} ({{ $labels.subject }})"
      - alert: RdmaCheckStale
        expr: time() - ib_preflight_last_run_timestamp_seconds > 1800
        annotations:
          summary: "{{ $labels.instance }}: ib-preflight health has not run for half an hour"
