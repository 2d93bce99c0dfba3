import { annotationOf, isTerminating, keyFor } from "../../kube/metadata.js";
import { Annotation, Label } from "../../kube/names.js";
import type { CsiNode, Node, PersistentVolume, PersistentVolumeClaim, Pod, StorageClass } from "../../kube/objects.js";
import { claimKeysOf, claimNameOf, whyNotMadeFor } from "../../kube/pods.js";
import { compareQuantities } from "../../kube/quantity.js";
import { csiSourceOf, migrationOf } from "../in-tree.js";
import { allowsTopologyOf, classNameOf, hasCompletedBinding, waitsForConsumer } from "../storage-class.js";
import { bySize, fits, isReachableFrom } from "../volume-match.js";

export interface Storage {
  claim(key: string): PersistentVolumeClaim | undefined;
  volume(name: string): PersistentVolume | undefined;
  storageClass(name: string): StorageClass | undefined;
  csiNode(name: string): CsiNode | undefined;
  reservedFor(claim: PersistentVolumeClaim): PersistentVolume[];
  smallestFits(claim: PersistentVolumeClaim, acceptable: (volume: PersistentVolume) => boolean): PersistentVolume[];
}

export interface PodClaims {
  bound: PersistentVolumeClaim[];
  /** Claims that wait for their first consumer, smallest first. */
  delayed: PersistentVolumeClaim[];
}

/** What has to be written before a pod can go to a node. */
export interface VolumePlan {
  bindings: { claim: PersistentVolumeClaim; volume: PersistentVolume }[];
  provisions: PersistentVolumeClaim[];
}

export const NO_VOLUME_TO_BIND = "node(s) didn't find available persistent volumes to bind";

/** A pod's claims, or why they keep it from every node. */
export function claimsOf(pod: Pod, storage: Storage): PodClaims | string {
  const claims = new Set<PersistentVolumeClaim>();
  for (const volume of pod.spec.volumes ?? []) {
    const name = claimNameOf(pod, volume);
    if (name === undefined) continue;
    const claim = storage.claim(keyFor(pod.metadata.namespace, name));
    const subject = `persistentvolumeclaim "${name}"`;
    if (!claim)
      return volume.ephemeral
        ? `waiting for ephemeral volume controller to create the ${subject}`
        : `${subject} not found`;
    if (claim.status?.phase === "Lost")
      return `${subject} bound to non-existent persistentvolume "${claim.spec.volumeName}"`;
    if (isTerminating(claim)) return `${subject} is being deleted`;
    const foreign = volume.ephemeral && whyNotMadeFor(pod, claim);
    if (foreign) return foreign;
    claims.add(claim);
  }
  const found: PodClaims = { bound: [], delayed: [] };
  for (const claim of claims) {
    if (claim.spec.volumeName && hasCompletedBinding(claim)) found.bound.push(claim);
    else if (!claim.spec.volumeName && waitsForConsumer(storage.storageClass(classNameOf(claim))))
      found.delayed.push(claim);
    else return "pod has unbound immediate PersistentVolumeClaims";
  }
  found.delayed.sort((a, b) => compareQuantities(a.spec.resources.requests.storage, b.spec.resources.requests.storage));
  return found;
}

/** Volumes made before node affinity existed carry their zones as labels, several joined by "__". */
function isInLabelledZone(volume: PersistentVolume, node: Node): boolean {
  return [Label.zone, Label.region].every((key) => {
    const allowed = volume.metadata.labels?.[key];
    const actual = node.metadata.labels?.[key];
    return allowed === undefined || actual === undefined || allowed.split("__").includes(actual);
  });
}

function whyUnreachable(claim: PersistentVolumeClaim, node: Node, storage: Storage): string | undefined {
  const volume = storage.volume(claim.spec.volumeName ?? "");
  if (!volume) return "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)";
  if (!isReachableFrom(volume, node)) return "node(s) didn't match PersistentVolume's node affinity";
  return isInLabelledZone(volume, node) ? undefined : "node(s) had no available volume zone";
}

/** How the pod's claims would be met on this node, or why they cannot be. */
export function planVolumes({ bound, delayed }: PodClaims, node: Node, storage: Storage): VolumePlan | string {
  for (const claim of bound) {
    const why = whyUnreachable(claim, node, storage);
    if (why) return why;
  }
  const plan: VolumePlan = { bindings: [], provisions: [] };
  for (const claim of delayed) {
    const selectedNode = annotationOf(claim, Annotation.selectedNode);
    if (selectedNode !== undefined) {
      if (selectedNode !== node.metadata.name) return NO_VOLUME_TO_BIND;
      continue;
    }
    const usable = (volume: PersistentVolume): boolean =>
      isReachableFrom(volume, node) && !plan.bindings.some((binding) => binding.volume === volume);
    const reserved = storage.reservedFor(claim).find((volume) => fits(volume, claim));
    const volume = reserved ?? storage.smallestFits(claim, usable).sort(bySize)[0];
    const storageClass = storage.storageClass(classNameOf(claim));
    if (volume && usable(volume)) plan.bindings.push({ claim, volume });
    else if (
      !storageClass ||
      storageClass.provisioner === "kubernetes.io/no-provisioner" ||
      !allowsTopologyOf(storageClass, node)
    )
      return NO_VOLUME_TO_BIND;
    else plan.provisions.push(claim);
  }
  return plan;
}

/** The disks that pods need from one driver. A claim with no volume yet counts as a disk of its own. */
function disksOf(pods: Pod[], driver: string, storage: Storage): Set<string> {
  const disks = new Set<string>();
  for (const key of pods.flatMap(claimKeysOf)) {
    const claim = storage.claim(key);
    const volume = storage.volume(claim?.spec.volumeName ?? "");
    const source = volume && csiSourceOf(volume);
    const provisioner = claim && !volume ? storage.storageClass(classNameOf(claim))?.provisioner : undefined;
    if ((source?.driver ?? migrationOf(provisioner)?.driver ?? provisioner) === driver)
      disks.add(source?.volumeHandle ?? key);
  }
  return disks;
}

export function exceedsAttachLimit(pod: Pod, node: Node, podsOnNode: () => Pod[], storage: Storage): boolean {
  return (storage.csiNode(node.metadata.name)?.spec.drivers ?? []).some(({ name, allocatable }) => {
    if (allocatable?.count === undefined) return false;
    const others = podsOnNode();
    const needed = disksOf([...others, pod], name, storage).size;
    return needed > allocatable.count && needed > disksOf(others, name, storage).size;
  });
}
