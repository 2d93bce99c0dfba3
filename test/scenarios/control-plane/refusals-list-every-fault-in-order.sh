#!/usr/bin/env bash
# Refusals name each fault, and in Kubernetes' order.
source "$SCENARIO_LIB"

create() { "$@" | k create -f -; }
apply_as() { "${@:2}" | k apply --server-side --field-manager "$1" -f -; }
boss() { echo "{apiVersion: \"v1\", kind: \"ConfigMap\", name: \"$1\", uid: \"$1\", controller: true}"; }

refused '-1073741824: must be a valid resource quantity*must be greater than zero' create volume v -1Gi
refused 'ConfigMap/a and ConfigMap/b*ConfigMap/a and ConfigMap/c' \
  create claim data 1Gi .metadata.ownerReferences="[$(boss a), $(boss b), $(boss c)]"
refused 'Error from server: *resourceVersion should not be set' \
  k create --raw "/api/v1/namespaces/$NS/configmaps" -f - <<<'{"metadata":{"name":"a","resourceVersion":"1"}}'
refused 'specified uid stale, and no existing object' apply_as ann claim data 1Gi .metadata.uid=stale

apply_as ann volume v 1Gi
refused '.spec.storageClassName*.spec.capacity.storage' apply_as bob volume v 2Gi storageClassName=other

hold "pv/$ID-v"
k delete "pv/$ID-v" --wait=false
refused 'no new finalizers*neither a standard finalizer' k patch "pv/$ID-v" -p '{"metadata":{"finalizers":["plain"]}}'
refused '"example.com/a", "example.com/b"' k patch "pv/$ID-v" -p '{"metadata":{"finalizers":["example.com/b","example.com/a"]}}'
