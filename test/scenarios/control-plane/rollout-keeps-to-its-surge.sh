#!/usr/bin/env bash
# With no pod ever available, a rolling update surges once, drops what it may, and stops. An undo takes the next revision.
source "$SCENARIO_LIB"

sizes() { k get replicasets -o json | jq -r '[.items[] | "\(.metadata.annotations["deployment.kubernetes.io/revision"])=\(.spec.replicas)"] | sort | join(" ")'; }
statefulset web 4 .kind=Deployment serviceName=null volumeClaimTemplates=null "template.spec.$(on no-such-node)" \
  'template.spec.containers[0].volumeMounts=null' | apply
eventually 1=4 sizes
eventually MinimumReplicasUnavailable condition deploy/web Available reason

k set image deploy/web "main=$IMAGE2"
eventually '1=3 2=2' sizes
stays '1=3 2=2' sizes
k rollout undo deploy/web
eventually '2=2 3=3' sizes

k create poddisruptionbudget web --selector app=web --max-unavailable 30%
eventually '4 2 0' get pdb/web '{.status.expectedPods} {.status.desiredHealthy} {.status.disruptionsAllowed}'
