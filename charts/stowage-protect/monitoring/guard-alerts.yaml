# Prometheus alerting rules. The guard fails open, so only these tell that requests go unchecked.
groups:
  - name: stowage-guard
    rules:
      - alert: StowageGuardDown
        expr: absent(stowage_guard_ready == 1)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "No guard is ready, so every request passes unchecked."

      - alert: StowageGuardFailingOpen
        expr: sum by (reason) (increase(stowage_guard_failed_open_total{reason!="not-ready"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "The guard let requests through unchecked ({{ $labels.reason }}). Its log names them."

      # The API server's own count, which also has the requests that never reached the guard.
      - alert: StowageGuardUnreachable
        expr: sum(increase(apiserver_admission_webhook_fail_open_count{name="data.guard.stowage"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The API server gets no answer from the guard, and lets requests through unchecked."

      - alert: StowageGuardBehind
        expr: max(stowage_guard_behind) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A watch of the guard's is failing, so it judges by an old copy of the cluster."
