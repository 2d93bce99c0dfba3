import { withCondition } from "../../kube/conditions.js";
import { Pods } from "../../kube/kinds.js";
import type { Pod, PodPhase } from "../../kube/objects.js";
import { type Cause, type Effect, ensureStatus } from "../../runtime/effects.js";

/** Records on a pod why the cluster, and not a user, is about to delete it. */
export function markDisrupted(
  pod: Pod,
  why: { reason: string; message: string; phase?: PodPhase },
  cause: Cause,
  nowMs: number,
): Effect[] {
  const { phase = pod.status?.phase, ...explanation } = why;
  const conditions = withCondition(
    pod.status?.conditions,
    { type: "DisruptionTarget", status: "True", ...explanation },
    nowMs,
  );
  return ensureStatus(Pods, pod, { ...pod.status, phase, conditions }, cause);
}
