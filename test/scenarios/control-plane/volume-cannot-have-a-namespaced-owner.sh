#!/usr/bin/env bash
# A volume that names an owner in a namespace is warned about and never collected, and does not keep that owner from going.
source "$SCENARIO_LIB"

owner() { echo "{apiVersion: \"v1\", kind: \"ConfigMap\", name: \"$1\", uid: \"$(uid "configmap/$1")\"}"; }
k create configmap one
k create configmap two
volume v 1Gi .metadata.ownerReferences="[$(owner one), $(owner two)]" | apply
eventually '*OwnerRefInvalidNamespace*' events PersistentVolume "$ID-v"

k delete configmap one --cascade=orphan
k delete configmap two
stays ConfigMap/two owners "pv/$ID-v"
