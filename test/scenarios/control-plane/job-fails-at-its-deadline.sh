#!/usr/bin/env bash
# A suspended Job makes no pod. Once resumed it runs as many as it may at once, and its deadline removes them.
source "$SCENARIO_LIB"

count() { names pods | wc -w; }
statefulset work null .apiVersion=batch/v1 .kind=Job serviceName=null selector=null volumeClaimTemplates=null \
  suspend=true completions=3 parallelism=2 template.spec.restartPolicy=Never "template.spec.$(on no-such-node)" \
  'template.spec.containers[0].volumeMounts=null' | apply
eventually JobSuspended condition job/work Suspended reason
stays 0 count

k patch job work -p '{"spec":{"suspend":false}}'
eventually 2 get job/work '{.status.active}'
now JobResumed condition job/work Suspended reason

k patch job work -p '{"spec":{"activeDeadlineSeconds":1}}'
eventually DeadlineExceeded condition job/work Failed reason
eventually 0 count
