import { TaintKey } from "../kube/names.js";
import type { Node, PodSpec, Taint, Toleration } from "../kube/objects.js";

export function tolerates(toleration: Toleration, taint: Taint): boolean {
  if (toleration.effect && toleration.effect !== taint.effect) return false;
  if (toleration.key && toleration.key !== taint.key) return false;
  return toleration.operator === "Exists" || (toleration.value ?? "") === (taint.value ?? "");
}

export function isTolerated(taint: Taint, spec: PodSpec): boolean {
  return spec.tolerations?.some((toleration) => tolerates(toleration, taint)) ?? false;
}

/** The first taint that keeps a new pod off the node. */
export function barringTaint(node: Node, spec: PodSpec): Taint | undefined {
  return node.spec?.taints?.find((taint) => taint.effect !== "PreferNoSchedule" && !isTolerated(taint, spec));
}

/** How long a pod may stay under a NoExecute taint: zero if it is not tolerated, infinite if it is for good. */
export function toleratedForMs(taint: Taint, spec: PodSpec): number {
  const toleration = spec.tolerations?.find((candidate) => tolerates(candidate, taint));
  if (!toleration) return 0;
  return Math.max(toleration.tolerationSeconds ?? Number.POSITIVE_INFINITY, 0) * 1000;
}

export function isOutOfService(node: Node | undefined): boolean {
  return node?.spec?.taints?.some((taint) => taint.key === TaintKey.outOfService) ?? false;
}
