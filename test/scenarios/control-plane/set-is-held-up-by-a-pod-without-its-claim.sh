#!/usr/bin/env bash
# A set adopts a pod that lacks its volume and makes the claim, but cannot mend the pod, and makes no later one.
source "$SCENARIO_LIB"

pod web-0 other .metadata.labels.app=web | apply
statefulset web 2 podManagementPolicy=Parallel | apply
eventually StatefulSet/web owners pod/web-0
eventually '*FailedUpdate*' events StatefulSet web
stays data-web-0 names pvc
now web-0 names pod

k delete pod web-0
eventually 'web-0 web-1' names pod
