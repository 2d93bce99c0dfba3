#!/usr/bin/env bash
# The retention policy passes over a claim that has another controller. A mere owner does not stop it.
source "$SCENARIO_LIB"

k create configmap keeper
keeper="{apiVersion: \"v1\", kind: \"ConfigMap\", name: \"keeper\", uid: \"$(uid configmap/keeper)\"}"
claim data-db-0 1Gi .metadata.ownerReferences="[$keeper + {controller: true}]" | apply
claim data-db-1 1Gi .metadata.ownerReferences="[$keeper]" | apply
statefulset db 2 podManagementPolicy=Parallel persistentVolumeClaimRetentionPolicy.whenDeleted=Delete | apply
eventually 'ConfigMap/keeper StatefulSet/db' owners pvc/data-db-1
stays ConfigMap/keeper owners pvc/data-db-0

k delete sts db
eventually ConfigMap/keeper owners pvc/data-db-1
stays 'data-db-0 data-db-1' names pvc
k delete configmap keeper
eventually '' names pvc
