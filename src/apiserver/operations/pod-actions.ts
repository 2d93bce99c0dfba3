import { timestamp } from "../../kube/clock.js";
import type { DeleteOptions } from "../../kube/cluster.js";
import { isTrue, withCondition } from "../../kube/conditions.js";
import { DisruptionBudgets, resourceOf } from "../../kube/kinds.js";
import { isTerminating, withAnnotations } from "../../kube/metadata.js";
import type { Condition, ObjectMeta, Pod, PodDisruptionBudget } from "../../kube/objects.js";
import { hasFinished } from "../../kube/pods.js";
import { matchesSelector } from "../../kube/selectors.js";
import { conflict, StatusError } from "../../kube/status.js";
import { byNamespace } from "../../store/collection.js";
import type { Write } from "../resource.js";
import { Field } from "../validation/field.js";
import type { Target } from "./decode.js";
import { checkPreconditions, deleteObject } from "./delete.js";
import { existing, replace } from "./update.js";

const BUDGETS = resourceOf(DisruptionBudgets);

function withPodCondition(pod: Pod, condition: Condition, nowMs: number): Pod {
  return { ...pod, status: { ...pod.status, conditions: withCondition(pod.status?.conditions, condition, nowMs) } };
}

/** Assigns a pod to a node, once. `binding` carries preconditions, and annotations for the pod. */
export function bind(write: Write, target: Target, nodeName: string | undefined, binding: Partial<ObjectMeta>): void {
  const at = new Field("target.name");
  at.present(nodeName);
  at.refuseIfFaulty({ apiVersion: "v1", kind: "Binding" }, target.name ?? "");
  const pod = existing<Pod>(write, target);
  const { name } = pod.metadata;
  checkPreconditions(write.resource, pod, binding);
  const refuse = (why: string): Error =>
    conflict({ ...write.resource, plural: "pods/binding" }, name, `pod ${name} ${why}`);
  if (isTerminating(pod)) throw refuse("is being deleted, cannot be assigned to a host");
  if (pod.spec.nodeName) throw refuse(`is already assigned to node "${pod.spec.nodeName}"`);
  if (pod.spec.schedulingGates) throw refuse("has non-empty .spec.schedulingGates");
  const assigned = withAnnotations({ ...pod, spec: { ...pod.spec, nodeName } }, binding.annotations ?? {});
  replace(
    { ...write, subresource: "binding" },
    pod,
    withPodCondition(assigned, { type: "PodScheduled", status: "True" }, write.nowMs),
  );
}

function violation({ metadata }: PodDisruptionBudget, why: string, retryAfterSeconds?: number): StatusError {
  const causes = [{ reason: "DisruptionBudget", message: `The disruption budget ${metadata.name} ${why}` }];
  const message = "Cannot evict pod as it would violate the pod's disruption budget.";
  return new StatusError(429, "TooManyRequests", message, { causes, retryAfterSeconds });
}

/** Takes one disruption from the budget that covers a running pod, or refuses. */
function spendDisruption(pod: Pod, { transaction, nowMs }: Write): void {
  if (hasFinished(pod) || pod.status?.phase === "Pending" || isTerminating(pod)) return;
  const [budget, another] = transaction
    .find<PodDisruptionBudget>(BUDGETS, byNamespace, pod.metadata.namespace ?? "")
    .filter(({ spec }) => matchesSelector(pod.metadata.labels, spec.selector));
  if (!budget) return;
  if (another) {
    const why = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
    throw new StatusError(500, "InternalError", why);
  }
  const { spec, status, metadata } = budget;
  const isMet = status && status.desiredHealthy > 0 && status.currentHealthy >= status.desiredHealthy;
  if (!isTrue(pod, "Ready") && (spec.unhealthyPodEvictionPolicy === "AlwaysAllow" || isMet)) return;
  if (!status || (status.observedGeneration ?? 0) < (metadata.generation ?? 0)) {
    throw violation(budget, "is still being processed by the server.", 10);
  }
  if (status.disruptionsAllowed <= 0) {
    throw violation(budget, `needs ${status.desiredHealthy} healthy pods and has ${status.currentHealthy} currently`);
  }
  const disruptedPods = { ...status.disruptedPods, [pod.metadata.name]: timestamp(nowMs) };
  transaction.put(BUDGETS, {
    ...budget,
    status: { ...status, disruptionsAllowed: status.disruptionsAllowed - 1, disruptedPods },
  });
}

export function evict(write: Write, target: Target, options: DeleteOptions): void {
  const pod = existing<Pod>(write, target);
  checkPreconditions(write.resource, pod, options.preconditions, true);
  spendDisruption(pod, write);
  const reason = { reason: "EvictionByEvictionAPI", message: "Eviction API: evicting" };
  const marked = withPodCondition(pod, { type: "DisruptionTarget", status: "True", ...reason }, write.nowMs);
  deleteObject(write, marked, options);
}
