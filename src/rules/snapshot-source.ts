import { Claims, SnapshotClasses, Volumes } from "../kube/kinds.js";
import { annotationOf, keyFor } from "../kube/metadata.js";
import { Annotation } from "../kube/names.js";
import type { CsiVolumeSource, PersistentVolumeClaim, VolumeSnapshot, VolumeSnapshotClass } from "../kube/objects.js";
import { notFound } from "../kube/status.js";
import { csiSourceOf } from "./in-tree.js";
import type { Reader } from "./reader.js";

/* Each function here answers with a string when it cannot go on: the reason, for the snapshot's status. */

export interface SnapshotSource {
  claim: PersistentVolumeClaim;
  disk: CsiVolumeSource;
}

export function sourceOf(snapshot: VolumeSnapshot, view: Reader): SnapshotSource | string {
  const name = snapshot.spec.source.persistentVolumeClaimName ?? "";
  const claim = view.get(Claims, keyFor(snapshot.metadata.namespace, name));
  if (!claim) return `failed to retrieve PVC ${name} from the lister: ${notFound(Claims, name).message}`;
  if (claim.status?.phase !== "Bound")
    return `the PVC ${name} is not yet bound to a PV, will not attempt to take a snapshot`;
  const volume = view.get(Volumes, claim.spec.volumeName ?? "");
  if (volume?.spec.claimRef?.uid !== claim.metadata.uid) return "claim in dataSource not bound or invalid";
  const disk = csiSourceOf(volume);
  return disk ? { claim, disk } : `cannot find CSI PersistentVolumeSource for volume ${volume.metadata.name}`;
}

export function defaultClassFor(driver: string, view: Reader): VolumeSnapshotClass | string {
  const [first, ...others] = view
    .all(SnapshotClasses)
    .filter(
      (candidate) => candidate.driver === driver && annotationOf(candidate, Annotation.defaultSnapshotClass) === "true",
    );
  if (!first) return "cannot find default snapshot class";
  return others.length > 0 ? `${others.length + 1} default snapshot classes were found` : first;
}
