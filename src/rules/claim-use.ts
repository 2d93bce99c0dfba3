import type { PersistentVolumeClaim, Pod } from "../kube/objects.js";
import { claimNameOf, whyNotMadeFor } from "../kube/pods.js";

/**
 * Whether a pod holds a deleted claim back. Any pod with a node does, even one that has finished.
 * An ephemeral claim is let go once its pod has shut down, since the pod may in turn be waiting for it.
 */
export function holdsClaim(pod: Pod, claim: PersistentVolumeClaim): boolean {
  if (!pod.spec.nodeName) return false;
  const shutDown = pod.metadata.deletionTimestamp !== undefined && pod.metadata.deletionGracePeriodSeconds === 0;
  return (pod.spec.volumes ?? []).some(
    (volume) =>
      claimNameOf(pod, volume) === claim.metadata.name &&
      (!volume.ephemeral || (!shutDown && !whyNotMadeFor(pod, claim))),
  );
}
