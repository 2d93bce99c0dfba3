#!/usr/bin/env bash
# A Pending pod's claim follows the retention policy at once, and an ordered set makes no pod beyond it.
source "$SCENARIO_LIB"

statefulset web 2 | apply
eventually web-0 names pod
k patch statefulset web -p '{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Delete"}}}'
eventually StatefulSet/web owners pvc/data-web-0
stays web-0 names pod
