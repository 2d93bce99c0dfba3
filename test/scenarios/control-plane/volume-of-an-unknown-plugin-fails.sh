#!/usr/bin/env bash
# Under Delete, a released volume whose type the controller manager does not know fails.
source "$SCENARIO_LIB"

{
  volume v 1Gi persistentVolumeReclaimPolicy=Delete hostPath=null local.path=/mnt/disk "$(only_on node-1)"
  claim data 1Gi volumeName="$ID-v"
} | apply
bound data
k delete pvc data
eventually 'Failed *: no volume plugin matched' get "pv/$ID-v" '{.status.phase} {.status.message}'
