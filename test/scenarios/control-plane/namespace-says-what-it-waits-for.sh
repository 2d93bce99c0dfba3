#!/usr/bin/env bash
# A Terminating namespace has five conditions, and no grace period.
source "$SCENARIO_LIB"

k create configmap held
hold configmap/held
kubectl delete namespace "$NS" --wait=false
eventually 'False False False True True' get "namespace/$NS" '{.status.conditions[*].status}'
now ContentDeleted condition "namespace/$NS" NamespaceDeletionContentFailure reason
now '' get "namespace/$NS" '{.metadata.deletionGracePeriodSeconds}'
