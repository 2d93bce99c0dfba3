import { annotationOf } from "../kube/metadata.js";
import { Annotation } from "../kube/names.js";
import type { PersistentVolume, PersistentVolumeClaim } from "../kube/objects.js";
import { isInTreePlugin } from "./in-tree.js";

/** How a volume stands to the claim that its claimRef names. */
export type Hold =
  | { kind: "free" }
  /** A name without a UID. */
  | { kind: "reserved" }
  /** That UID is gone, even if the name is back. */
  | { kind: "released" }
  | { kind: "binding"; claim: PersistentVolumeClaim }
  | { kind: "bound"; claim: PersistentVolumeClaim }
  /** The claim went to another volume. */
  | { kind: "passed-over"; claim: PersistentVolumeClaim };

export function holdOf(volume: PersistentVolume, claim: PersistentVolumeClaim | undefined): Hold {
  const { claimRef } = volume.spec;
  if (!claimRef) return { kind: "free" };
  if (!claimRef.uid) return { kind: "reserved" };
  if (claim?.metadata.uid !== claimRef.uid) return { kind: "released" };
  if (!claim.spec.volumeName) return { kind: "binding", claim };
  return { kind: claim.spec.volumeName === volume.metadata.name ? "bound" : "passed-over", claim };
}

export function wasProvisioned(volume: PersistentVolume): boolean {
  return annotationOf(volume, Annotation.provisionedBy) !== undefined;
}

/** Whether no claim has, or can still come to have, this volume. The one condition for reclaiming it. */
export function isAbandoned(volume: PersistentVolume, claim: PersistentVolumeClaim | undefined): boolean {
  const { kind } = holdOf(volume, claim);
  const disposable = wasProvisioned(volume) && volume.spec.persistentVolumeReclaimPolicy === "Delete";
  return kind === "released" || (kind === "passed-over" && disposable);
}

/** Who deletes the disk of a released volume whose policy is Delete. */
export type Deleter =
  { kind: "provisioner"; name: string } | { kind: "host-path"; path: string } | { kind: "nobody"; why: string };

export function deleterOf(volume: PersistentVolume): Deleter {
  const { csi, hostPath, nfs } = volume.spec;
  const provisioner = annotationOf(volume, Annotation.migratedTo) || annotationOf(volume, Annotation.provisionedBy);
  // A CSI volume made by hand is deleted by its driver too, though no annotation says so.
  const name = provisioner || csi?.driver;
  if (name && !isInTreePlugin(name)) return { kind: "provisioner", name };
  if (hostPath && (!name || name === "kubernetes.io/host-path")) {
    if (/\/tmp\/.+/.test(hostPath.path)) return { kind: "host-path", path: hostPath.path };
    return { kind: "nobody", why: `host_path deleter only supports /tmp/.+ but received provided ${hostPath.path}` };
  }
  const why = `error getting deleter volume plugin for volume "${volume.metadata.name}": no ${nfs ? "deletable " : ""}volume plugin matched`;
  return { kind: "nobody", why };
}
