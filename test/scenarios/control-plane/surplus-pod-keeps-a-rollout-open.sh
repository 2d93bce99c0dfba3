#!/usr/bin/env bash
# A rollout is not complete while a pod that the set no longer wants is still there.
source "$SCENARIO_LIB"

revisions() { get statefulset/web '{.status.currentRevision} {.status.updateRevision}' | xargs -n 1 | uniq | wc -l; }
statefulset web 1 | apply
eventually web-0 names pod
hold pod/web-0
k scale statefulset web --replicas 0
k set image statefulset/web "main=$IMAGE2"
eventually 2 revisions
stays 2 revisions
let_go pod/web-0
eventually 1 revisions
