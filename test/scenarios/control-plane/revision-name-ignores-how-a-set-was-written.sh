#!/usr/bin/env bash
# A template has one revision name, whether it was created or applied, and in whatever order its fields came.
source "$SCENARIO_LIB"

revision() { get statefulset/web '{.status.updateRevision}'; }
statefulset web 0 | k create -f -
eventually 'web-*' revision
first=$(revision)
k delete statefulset web --cascade=foreground
statefulset web 0 | jq --sort-keys . | k apply --server-side -f -
eventually "$first" revision
