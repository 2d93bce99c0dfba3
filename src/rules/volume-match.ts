import { isTerminating } from "../kube/metadata.js";
import type { AccessMode, Node, PersistentVolume, PersistentVolumeClaim, VolumeMode } from "../kube/objects.js";
import { compareQuantities } from "../kube/quantity.js";
import { matchesNodeSelector, matchesSelector } from "../kube/selectors.js";
import { classNameOf } from "./storage-class.js";

export type Mismatch =
  | "deleted"
  | "size"
  | "class"
  | "attributes-class"
  | "volume-mode"
  | "access-modes"
  | "selector"
  | "taken"
  | "unavailable";

export function volumeModeOf({ spec }: { spec: { volumeMode?: VolumeMode } }): VolumeMode {
  return spec.volumeMode ?? "Filesystem";
}

export function offersModes(offered: readonly AccessMode[], wanted: readonly AccessMode[]): boolean {
  return wanted.every((mode) => offered.includes(mode));
}

/** Whether the volume's claimRef means this claim: by name, and by UID too once it has one. */
export function isReservedFor({ spec: { claimRef } }: PersistentVolume, { metadata }: PersistentVolumeClaim): boolean {
  return (
    claimRef?.name === metadata.name &&
    claimRef.namespace === metadata.namespace &&
    (!claimRef.uid || claimRef.uid === metadata.uid)
  );
}

export function isFree(volume: PersistentVolume): boolean {
  return !volume.spec.claimRef && volume.status?.phase === "Available" && !isTerminating(volume);
}

export function isReachableFrom(volume: PersistentVolume, node: Node): boolean {
  return matchesNodeSelector(node, volume.spec.nodeAffinity?.required);
}

/** What keeps a claim from the volume that its volumeName asks for, in the order in which Kubernetes checks. */
export function mismatchesOfNamed(volume: PersistentVolume, claim: PersistentVolumeClaim): Mismatch[] {
  const found: Mismatch[] = [];
  if (isTerminating(volume)) found.push("deleted");
  if (compareQuantities(volume.spec.capacity.storage, claim.spec.resources.requests.storage) < 0) found.push("size");
  if (classNameOf(volume) !== classNameOf(claim)) found.push("class");
  if ((volume.spec.volumeAttributesClassName ?? "") !== (claim.spec.volumeAttributesClassName ?? "")) {
    found.push("attributes-class");
  }
  if (volumeModeOf(volume) !== volumeModeOf(claim)) found.push("volume-mode");
  if (!offersModes(volume.spec.accessModes, claim.spec.accessModes)) found.push("access-modes");
  return found;
}

/** What keeps the binder's search from giving this volume to the claim. Empty if it is a candidate. */
export function mismatchesOf(volume: PersistentVolume, claim: PersistentVolumeClaim): Mismatch[] {
  const found = mismatchesOfNamed(volume, claim);
  // A reservation waives the class, the selector and the phase, but makes no volume larger.
  if (isReservedFor(volume, claim)) return found.filter((mismatch) => mismatch !== "class");
  if (volume.spec.claimRef) found.push("taken");
  else if (volume.status?.phase !== "Available") found.push("unavailable");
  if (claim.spec.selector && !matchesSelector(volume.metadata.labels, claim.spec.selector)) found.push("selector");
  return found;
}

export function fits(volume: PersistentVolume, claim: PersistentVolumeClaim): boolean {
  return mismatchesOf(volume, claim).length === 0;
}

export function bySize(a: PersistentVolume, b: PersistentVolume): number {
  return (
    compareQuantities(a.spec.capacity.storage, b.spec.capacity.storage) || (a.metadata.name < b.metadata.name ? -1 : 1)
  );
}

/** The binder's choice among candidates: the fewest access modes, then a reservation, then the smallest. */
export function bestVolume(candidates: readonly PersistentVolume[]): PersistentVolume | undefined {
  const modeCount = (volume: PersistentVolume): number => new Set(volume.spec.accessModes).size;
  const unreserved = (volume: PersistentVolume): number => (volume.spec.claimRef ? 0 : 1);
  return candidates.toSorted((a, b) => modeCount(a) - modeCount(b) || unreserved(a) - unreserved(b) || bySize(a, b))[0];
}
