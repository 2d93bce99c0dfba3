#!/usr/bin/env bash
# Nothing else in a deleted namespace is deleted until its last pod is gone.
source "$SCENARIO_LIB"

{ claim data 1Gi; pod app absent; } | apply
hold pod/app
kubectl delete namespace "$NS" --wait=false
eventually '2*Z' get pod/app '{.metadata.deletionTimestamp}'
stays data, get pvc/data '{.metadata.name},{.metadata.deletionTimestamp}'
let_go pod/app
WAIT=$((WAIT * 2)) eventually gone phase pvc/data
