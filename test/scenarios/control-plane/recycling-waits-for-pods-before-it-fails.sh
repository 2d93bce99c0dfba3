#!/usr/bin/env bash
# A volume that cannot be recycled stays Released, and does not fail, while a pod names its old claim.
source "$SCENARIO_LIB"

pod app data | apply
volume v 1Gi persistentVolumeReclaimPolicy=Recycle hostPath=null local.path=/mnt/disk "$(only_on node-1)" \
  claimRef="{namespace: \"$NS\", name: \"data\", uid: \"gone\"}" | apply
eventually '*Volume is used by pods*' events PersistentVolume "$ID-v"
stays Released phase "pv/$ID-v"
k delete pod app
eventually Failed phase "pv/$ID-v"
