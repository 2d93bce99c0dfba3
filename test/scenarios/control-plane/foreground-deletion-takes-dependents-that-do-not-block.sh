#!/usr/bin/env bash
# A dependent that does not block its owner goes too, even while a finalizer keeps the owner.
source "$SCENARIO_LIB"

k create configmap owner
hold configmap/owner
claim data 1Gi .metadata.ownerReferences="[{apiVersion: \"v1\", kind: \"ConfigMap\", name: \"owner\", uid: \"$(uid configmap/owner)\"}]" | apply
k delete configmap owner --cascade=foreground --wait=false
eventually gone phase pvc/data
