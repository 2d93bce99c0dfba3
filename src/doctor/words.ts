import { keyFor } from "../kube/metadata.js";
import type { KubeObject, PersistentVolume } from "../kube/objects.js";
import { deleterOf } from "../rules/reclaim.js";
import { type Subject, subjectOf } from "./finding.js";

const NOUNS = new Map([
  ["PersistentVolumeClaim", "claim"],
  ["PersistentVolume", "volume"],
  ["StorageClass", "class"],
  ["VolumeSnapshot", "snapshot"],
  ["Pod", "pod"],
  ["Node", "node"],
  ["Namespace", "namespace"],
]);

/** Such as "claim shop/data" or "StatefulSet shop/db". */
export function called(what: KubeObject | Subject): string {
  const { kind, namespace, name } = "metadata" in what ? subjectOf(what) : what;
  return `${NOUNS.get(kind) ?? kind} ${keyFor(namespace, name)}`;
}

export function Called(what: KubeObject | Subject): string {
  const text = called(what);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const MOST_LISTED = 6;

export function listed(items: readonly string[]): string {
  const rest = items.length - MOST_LISTED;
  const shown = rest > 1 ? [...items.slice(0, MOST_LISTED), `${rest} more`] : items;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : (shown[0] ?? "");
}

export function namesOf(objects: readonly KubeObject[]): string {
  return listed(objects.map(({ metadata }) => metadata.name));
}

/** Text from a cluster must not start a new line in a shell, or steer a terminal. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");
}

/** Whether the data goes when the volume's claim does. */
export function diesWithClaim(volume: PersistentVolume): boolean {
  const policy = volume.spec.persistentVolumeReclaimPolicy;
  return policy === "Recycle" || (policy === "Delete" && deleterOf(volume).kind !== "nobody");
}

/** What becomes of the disk once the claim is gone. */
export function afterClaim(volume: PersistentVolume): string {
  const policy = volume.spec.persistentVolumeReclaimPolicy;
  const outcome = diesWithClaim(volume)
    ? "the data is destroyed"
    : policy === "Delete"
      ? "it turns Failed, since nothing can delete such a disk"
      : "it turns Released and keeps the data";
  return `${called(volume)} says ${policy}, so ${outcome}`;
}
