# Prometheus alerts for what `ib-preflight health --format=prometheus` writes.
groups:
  - name: ib-preflight
    rules:
      - alert: RdmaNodeUnfit
        expr: ib_preflight_finding{severity=~"failure|unknown"} == 1
        for: 10m
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }} ({{ $labels.subject }})"
      - alert: RdmaLinkDegraded
        expr: ib_preflight_finding{code=~"link-flapping|link-errors",severity="warning"} == 1
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }} ({{ $labels.subject }})"
      - alert: RdmaGpuDirectImpaired
        expr: ib_preflight_finding{code=~"gpudirect-missing|acs-enabled",severity="warning"} == 1
        # A boot script may load the module, or turn ACS off, after the first check.
        for: 30m
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.code }} ({{ $labels.subject }})"
      - alert: RdmaCheckNotEnforced
        expr: ib_preflight_not_enforced == 1
        annotations:
          summary: "{{ $labels.instance }}: ib-preflight is switched off, or Slurm does not load it"
      - alert: RdmaCheckStale
        expr: time() - ib_preflight_last_run_timestamp_seconds > 1800
        annotations:
          summary: "{{ $labels.instance }}: ib-preflight health has not run for half an hour"
