#!/usr/bin/env bash
# Under Delete, a hand-made CSI volume waits for its driver, and a hostPath outside /tmp fails.
source "$SCENARIO_LIB"

{
  volume csi 1Gi persistentVolumeReclaimPolicy=Delete hostPath=null csi='{driver: "absent.example.com", volumeHandle: "a"}'
  volume path 1Gi persistentVolumeReclaimPolicy=Delete hostPath.path="/srv/$ID"
  claim csi 1Gi volumeName="$ID-csi"
  claim path 1Gi volumeName="$ID-path"
} | apply
bound csi path

k delete pvc csi path
eventually 'Failed host_path deleter only supports /tmp/*' get "pv/$ID-path" '{.status.phase} {.status.message}'
eventually Released phase "pv/$ID-csi"
stays Released phase "pv/$ID-csi"
