#!/usr/bin/env bash
# A bound claim takes its volume back when the claimRef keeps the UID under another name.
source "$SCENARIO_LIB"

{ volume v 1Gi; claim data 1Gi volumeName="$ID-v"; } | apply
bound data
k patch "pv/$ID-v" -p '{"spec":{"claimRef":{"name":"other"}}}'
eventually 'Bound data' get "pv/$ID-v" '{.status.phase} {.spec.claimRef.name}'
now yes annotation "pv/$ID-v" pv.kubernetes.io/bound-by-controller
stays "$(get "pv/$ID-v" '{.metadata.resourceVersion}')" get "pv/$ID-v" '{.metadata.resourceVersion}'
