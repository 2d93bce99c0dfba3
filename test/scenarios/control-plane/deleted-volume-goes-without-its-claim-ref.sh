#!/usr/bin/env bash
# Clearing the claimRef of a Terminating volume lets it go. Its claim is Lost, and Pending once it is no longer marked as bound.
source "$SCENARIO_LIB"

{ volume v 1Gi; claim data 1Gi volumeName="$ID-v"; } | apply
bound data
k delete "pv/$ID-v" --wait=false
k patch "pv/$ID-v" -p '{"spec":{"claimRef":null}}'
eventually gone phase "pv/$ID-v"
eventually Lost phase pvc/data

k annotate pvc/data pv.kubernetes.io/bind-completed-
eventually Pending phase pvc/data
