# For `promtool test rules`. Each alert has series on which it must fire, beside series on which it must not.
rule_files: [../charts/stowage/monitoring/alerts.yaml, ../charts/stowage-protect/monitoring/guard-alerts.yaml]
tests:
  - name: a claim that stays Pending, unless it waits for its first consumer
    interval: 1m
    input_series:
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="stuck",phase="Pending",job="one"}', values: 1x20}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="stuck",phase="Pending",job="two"}', values: 1x20}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="slow",phase="Pending"}', values: 1x5 0x15}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="early",phase="Pending"}', values: 1x20}
      - {series: 'stowage_claim_use_info{namespace="a",persistentvolumeclaim="early",use="awaiting-consumer"}', values: 1x20}
    alert_rule_test:
      - {alertname: PVCPendingTooLong, eval_time: 9m, exp_alerts: []}
      - alertname: PVCPendingTooLong
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a, persistentvolumeclaim: stuck}
            exp_annotations: {summary: Claim a/stuck has waited ten minutes for a volume. Run stowage doctor.}

  - name: a Lost claim and a Failed volume
    interval: 1m
    input_series:
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="data",phase="Lost"}', values: 0x4 1x4 0x5}
      - {series: 'kube_persistentvolume_status_phase{persistentvolume="disk",phase="Failed"}', values: 0x4 1x4 0x5}
    alert_rule_test:
      - {alertname: PVCLost, eval_time: 4m, exp_alerts: []}
      - {alertname: PVFailed, eval_time: 4m, exp_alerts: []}
      - alertname: PVCLost
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: a, persistentvolumeclaim: data}
            exp_annotations: {summary: Claim a/data has lost its volume. Do not delete it; see stowage fix recover.}
      - alertname: PVFailed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, persistentvolume: disk}
            exp_annotations: {summary: Volume disk could not be reclaimed. Run stowage doctor.}
      - {alertname: PVCLost, eval_time: 12m, exp_alerts: []}
      - {alertname: PVFailed, eval_time: 12m, exp_alerts: []}

  - name: six orphans where no pod has a claim; then one is used, is kept by a set, or is not Bound
    interval: 5m
    input_series:
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="1",phase="Bound"}', values: 1x40}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="2",phase="Bound"}', values: 1x40}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="3",phase="Bound"}', values: 1x40}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="4",phase="Bound"}', values: 1x40}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="5",phase="Bound"}', values: 1x40}
      - {series: 'kube_persistentvolumeclaim_status_phase{namespace="a",persistentvolumeclaim="6",phase="Bound"}', values: 1x29 0x10}
      - {series: 'kube_pod_spec_volumes_persistentvolumeclaims_info{namespace="a",persistentvolumeclaim="6",pod="db"}', values: _x10 1x9}
      - {series: 'stowage_claim_use_info{namespace="a",persistentvolumeclaim="6",use="template"}', values: _x20 1x9}
      - {series: 'stowage_claim_use_info{namespace="a",persistentvolumeclaim="1",use="unknown",job="controllers"}', values: 1x40}
      - {series: 'stowage_claim_use_info{namespace="a",persistentvolumeclaim="1",use="none",job="metrics"}', values: 1x40}
    alert_rule_test:
      - {alertname: OrphanedPVCsAccumulating, eval_time: 25m, exp_alerts: []}
      - alertname: OrphanedPVCsAccumulating
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations: {summary: Nothing names 6 bound claims in namespace a. See stowage fix prune.}
      - {alertname: OrphanedPVCsAccumulating, eval_time: 95m, exp_alerts: []}
      - {alertname: OrphanedPVCsAccumulating, eval_time: 145m, exp_alerts: []}
      - {alertname: OrphanedPVCsAccumulating, eval_time: 195m, exp_alerts: []}

  - name: doomed data, but neither an ordinary deletion nor a retained disk
    interval: 1m
    input_series:
      - {series: 'stowage_finding_info{code="claim-doomed",kind="PersistentVolumeClaim",namespace="a",name="data"}', values: 1x10}
      - {series: 'stowage_finding_info{code="claim-doomed",kind="PersistentVolumeClaim",namespace="a",name="brief"}', values: 1 stale}
      - {series: 'stowage_finding_info{code="claim-terminating",kind="PersistentVolumeClaim",namespace="a",name="kept"}', values: 1x10}
    alert_rule_test:
      - {alertname: StowageDataDoomed, eval_time: 1m, exp_alerts: []}
      - alertname: StowageDataDoomed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, kind: PersistentVolumeClaim, namespace: a, name: data}
            exp_annotations:
              summary: The disk of PersistentVolumeClaim data will be destroyed with no further command. Run stowage doctor before any pod restarts.

  - name: blindness, once no source sees everything
    interval: 1m
    input_series:
      - {series: 'stowage_blind{job="controllers"}', values: 1x30}
      - {series: 'stowage_blind{job="metrics"}', values: 0x9 1x20}
    alert_rule_test:
      - {alertname: StowageBlind, eval_time: 14m, exp_alerts: []}
      - alertname: StowageBlind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Stowage cannot read all that its findings depend on, so no alert is no sign of health. See stowage_resource_readable.

  - name: a fence that outlasts an hour
    interval: 1m
    input_series:
      - {series: 'stowage_fence_created_timestamp_seconds{node="node-1",cidr="10.0.0.1/32",cluster_id="main"}', values: 0x80}
      - {series: 'stowage_fence_created_timestamp_seconds{node="node-2",cidr="10.0.0.2/32",cluster_id="main"}', values: 0x30 stale}
    alert_rule_test:
      - {alertname: StowageFenceLeftInPlace, eval_time: 59m, exp_alerts: []}
      - alertname: StowageFenceLeftInPlace
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, node: node-1, cidr: 10.0.0.1/32, cluster_id: main}
            exp_annotations: {summary: 10.0.0.1/32 has been fenced out of Ceph for over an hour. Run stowage fence list.}

  - name: data with no recent way back, apart from data of which that cannot be told
    interval: 5m
    input_series:
      - {series: 'stowage_way_back_timestamp_seconds{job="metrics",namespace="a",persistentvolumeclaim="never"}', values: 0x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="a",persistentvolumeclaim="never"}', values: 0x400}
      - {series: 'stowage_way_back_unknown{job="controllers",namespace="a",persistentvolumeclaim="never"}', values: 1x400}
      - {series: 'stowage_way_back_timestamp_seconds{job="metrics",namespace="a",persistentvolumeclaim="stopped"}', values: 3600x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="a",persistentvolumeclaim="stopped"}', values: 0x400}
      - {series: 'stowage_way_back_timestamp_seconds{job="metrics",namespace="b",persistentvolumeclaim="fresh"}', values: 90000x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="b",persistentvolumeclaim="fresh"}', values: 0x400}
      - {series: 'stowage_way_back_timestamp_seconds{job="metrics",namespace="b",persistentvolumeclaim="new"}', values: 0x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="b",persistentvolumeclaim="new"}', values: 0x400}
      - {series: 'kube_persistentvolumeclaim_created{job="metrics",namespace="b",persistentvolumeclaim="new"}', values: 90000x400}
      - {series: 'stowage_way_back_timestamp_seconds{job="metrics",namespace="b",persistentvolumeclaim=""}', values: 0x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="b",persistentvolumeclaim=""}', values: 0x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="c",persistentvolumeclaim="unread"}', values: 1x400}
      - {series: 'stowage_way_back_timestamp_seconds{job="metrics",namespace="c",persistentvolumeclaim="old"}', values: 60x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="c",persistentvolumeclaim="old"}', values: 1x400}
      - {series: 'stowage_way_back_timestamp_seconds{job="metrics",namespace="c",persistentvolumeclaim="fresh"}', values: 90000x400}
      - {series: 'stowage_way_back_unknown{job="metrics",namespace="c",persistentvolumeclaim="fresh"}', values: 1x400}
    alert_rule_test:
      - {alertname: StowageNoRecentBackup, eval_time: 26h, exp_alerts: []}
      - alertname: StowageNoRecentBackup
        eval_time: 28h
        exp_alerts:
          - exp_labels: {severity: warning, namespace: a}
            exp_annotations: {summary: 2 claims in namespace a have no snapshot or backup from the last 26 hours. Run stowage inventory.}
      - alertname: StowageBackupsUnknown
        eval_time: 28h
        exp_alerts:
          - exp_labels: {severity: warning, namespace: c}
            exp_annotations: {summary: Stowage cannot tell whether 2 claims in namespace c have a recent backup. Run stowage inventory.}

  - name: a guard that fails open, falls behind, and then stops
    interval: 1m
    input_series:
      - {series: 'stowage_guard_ready{mode="deny"}', values: 1x20 0x20}
      - {series: stowage_guard_behind, values: 0x5 1x15}
      - {series: 'stowage_guard_failed_open_total{reason="timeout"}', values: 0x5 1x15}
      - {series: 'stowage_guard_failed_open_total{reason="not-ready"}', values: 0+1x20}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="data.guard.stowage"}', values: 0x20 0+1x20}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="other"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: StowageGuardFailingOpen, eval_time: 4m, exp_alerts: []}
      - {alertname: StowageGuardBehind, eval_time: 8m, exp_alerts: []}
      - {alertname: StowageGuardDown, eval_time: 20m, exp_alerts: []}
      - {alertname: StowageGuardUnreachable, eval_time: 20m, exp_alerts: []}
      - alertname: StowageGuardFailingOpen
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, reason: timeout}
            exp_annotations: {summary: The guard let requests through unchecked (timeout). Its log names them.}
      - alertname: StowageGuardBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A watch of the guard's is failing, so it judges by an old copy of the cluster."}
      - alertname: StowageGuardDown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No guard is ready, so every request passes unchecked."}
      - alertname: StowageGuardUnreachable
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The API server gets no answer from the guard, and lets requests through unchecked."}
