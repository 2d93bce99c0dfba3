#!/usr/bin/env bash
# A set that would delete its claims warns of one that another controller owns, though it has nothing to change on it.
source "$SCENARIO_LIB"

k create configmap keeper
keeper="{apiVersion: \"v1\", kind: \"ConfigMap\", name: \"keeper\", uid: \"$(uid configmap/keeper)\", controller: true}"
claim data-db-0 1Gi .metadata.ownerReferences="[$keeper]" | apply
statefulset db 1 persistentVolumeClaimRetentionPolicy.whenScaled=Delete | apply
eventually '*ConflictingController*' events StatefulSet db
