import { conditionOf, isTrue } from "./conditions.js";
import { controllerOf, keyFor } from "./metadata.js";
import type { Container, PersistentVolumeClaim, Pod, PodVolume } from "./objects.js";

export function hasFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

/** Neither finished nor being deleted: a pod that counts towards its workload. */
export function isActive(pod: Pod): boolean {
  return !hasFinished(pod) && pod.metadata.deletionTimestamp === undefined;
}

export function isReady(pod: Pod): boolean {
  return isTrue(pod, "Ready");
}

/** When a pod has been ready for long enough to count as available. Infinite while it is not ready. */
export function availableAtMs(pod: Pod, minReadySeconds = 0): number {
  const ready = conditionOf(pod, "Ready");
  if (ready?.status !== "True") return Number.POSITIVE_INFINITY;
  if (minReadySeconds === 0) return 0;
  return ready.lastTransitionTime
    ? Date.parse(ready.lastTransitionTime) + minReadySeconds * 1000
    : Number.POSITIVE_INFINITY;
}

export function containersOf(pod: Pod): Container[] {
  return [...(pod.spec.initContainers ?? []), ...pod.spec.containers];
}

/** The claim behind one of a pod's volumes: named outright, or made for the pod from a template. */
export function claimNameOf(pod: Pod, volume: PodVolume): string | undefined {
  return volume.ephemeral ? `${pod.metadata.name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
}

export function claimKeysOf(pod: Pod): string[] {
  return (pod.spec.volumes ?? [])
    .map((volume) => claimNameOf(pod, volume))
    .filter((name) => name !== undefined)
    .map((name) => keyFor(pod.metadata.namespace, name));
}

/** Why a pod may not use the claim that bears the name of its ephemeral volume. */
export function whyNotMadeFor(pod: Pod, claim: PersistentVolumeClaim): string | undefined {
  if (controllerOf(claim)?.uid === pod.metadata.uid) return undefined;
  const { namespace, name } = pod.metadata;
  return `PVC ${namespace}/${claim.metadata.name} was not created for pod ${namespace}/${name} (pod is not owner)`;
}

/** Splits a name such as "web-2" as a StatefulSet does. */
export function splitOrdinal(name: string): { parent: string; ordinal: number } | undefined {
  const [, parent, digits] = /^(.*)-(\d{1,10})$/.exec(name) ?? [];
  return parent === undefined ? undefined : { parent, ordinal: Number(digits) };
}
