import { Claims, SnapshotClasses, SnapshotContents, Volumes } from "../../kube/kinds.js";
import { annotationOf, keyFor, referenceTo } from "../../kube/metadata.js";
import { Annotation, Finalizer } from "../../kube/names.js";
import type {
  CsiVolumeSource,
  Draft,
  PersistentVolumeClaim,
  VolumeSnapshot,
  VolumeSnapshotClass,
  VolumeSnapshotContent,
} from "../../kube/objects.js";
import { notFound } from "../../kube/status.js";
import { csiSourceOf } from "../../rules/in-tree.js";
import { volumeModeOf } from "../../rules/volume-match.js";
import type { View } from "../../runtime/view.js";
import { secretReferenceIn } from "../secrets.js";
import { contentNameOf, DELETION_SECRET } from "./contents.js";

/* Each function here answers with a string when it cannot go on: the reason, for the snapshot's status. */

export interface SnapshotSource {
  claim: PersistentVolumeClaim;
  disk: CsiVolumeSource;
}

export function sourceOf(snapshot: VolumeSnapshot, view: View): SnapshotSource | string {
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

export function defaultClassFor(driver: string, view: View): VolumeSnapshotClass | string {
  const [first, ...others] = view
    .all(SnapshotClasses)
    .filter(
      (candidate) => candidate.driver === driver && annotationOf(candidate, Annotation.defaultSnapshotClass) === "true",
    );
  if (!first) return "cannot find default snapshot class";
  return others.length > 0 ? `${others.length + 1} default snapshot classes were found` : first;
}

/** Throws a `SecretTemplateError` if the class's secret parameters cannot be resolved. */
export function contentFor(
  snapshot: VolumeSnapshot,
  { claim, disk }: SnapshotSource,
  snapshotClass: VolumeSnapshotClass,
): Draft<VolumeSnapshotContent> {
  const name = contentNameOf(snapshot);
  const inNamespace = {
    "volumesnapshotcontent.name": name,
    "volumesnapshot.namespace": snapshot.metadata.namespace ?? "",
  };
  const inName = { ...inNamespace, "volumesnapshot.name": snapshot.metadata.name };
  const secret = secretReferenceIn(snapshotClass.parameters, "snapshotter", { inName, inNamespace });
  return {
    apiVersion: SnapshotContents.apiVersion,
    kind: SnapshotContents.kind,
    metadata: {
      name,
      annotations: secret && { [DELETION_SECRET.name]: secret.name, [DELETION_SECRET.namespace]: secret.namespace },
      finalizers: [Finalizer.contentBound],
    },
    spec: {
      driver: snapshotClass.driver,
      deletionPolicy: snapshotClass.deletionPolicy,
      source: { volumeHandle: disk.volumeHandle },
      sourceVolumeMode: volumeModeOf(claim),
      volumeSnapshotClassName: snapshotClass.metadata.name,
      volumeSnapshotRef: referenceTo(snapshot),
    },
  };
}
