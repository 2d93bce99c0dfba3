#!/usr/bin/env bash
# Under foreground deletion a set's status goes on following its pods.
source "$SCENARIO_LIB"

statefulset web 1 | apply
eventually 1 get statefulset/web '{.status.currentReplicas}'
hold pod/web-0
k delete statefulset web --cascade=foreground --wait=false
eventually '1,' get statefulset/web '{.status.replicas},{.status.currentReplicas}'
