import type { ContentSource, Driver } from "../kube/driver.js";
import { Claims, groupKindOf, groupOf, ReferenceGrants, SnapshotContents, Snapshots, Volumes } from "../kube/kinds.js";
import { annotationOf, isTerminating, keyFor } from "../kube/metadata.js";
import { Annotation } from "../kube/names.js";
import type { DataSource, PersistentVolumeClaim, VolumeSnapshotContent } from "../kube/objects.js";
import { bytesOf } from "../kube/quantity.js";
import { notFound } from "../kube/status.js";
import { csiSourceOf } from "./in-tree.js";
import type { Reader } from "./reader.js";
import { volumeModeOf } from "./volume-match.js";

/** What a new volume starts with. */
export type Origin =
  | { kind: "empty" }
  | { kind: "copy"; source: ContentSource; sourceClaim?: PersistentVolumeClaim }
  | { kind: "populator" }
  | { kind: "refused"; why: string };

type Copier = Pick<Driver, "name" | "capabilities">;

const SNAPSHOT_GROUP = groupOf(Snapshots.apiVersion);

export function dataSourceOf({ spec }: PersistentVolumeClaim): DataSource | undefined {
  return spec.dataSourceRef ?? spec.dataSource;
}

function refused(why: string): Origin {
  return { kind: "refused", why };
}

function whyNotGranted(claim: PersistentVolumeClaim, source: DataSource, view: Reader): string | undefined {
  const { namespace, name } = claim.metadata;
  if (!source.namespace || source.namespace === namespace) return undefined;
  const granted =
    view.kindNamed(groupKindOf(ReferenceGrants)) &&
    view
      .all(ReferenceGrants)
      .filter((grant) => grant.metadata.namespace === source.namespace)
      .some(
        ({ spec }) =>
          spec.from.some((from) => from.group === "" && from.kind === Claims.kind && from.namespace === namespace) &&
          spec.to.some(
            (to) =>
              to.group === (source.apiGroup ?? "") && to.kind === source.kind && (!to.name || to.name === source.name),
          ),
      );
  return granted
    ? undefined
    : `accessing ${source.namespace}/${source.name} of ${source.kind} dataSource from ${namespace}/${name} isn't allowed`;
}

function cloneOf(claim: PersistentVolumeClaim, { namespace, name }: DataSource, driver: Copier, view: Reader): Origin {
  if (!driver.capabilities.has("CLONE_VOLUME")) return refused("CSI driver does not support clone operations");
  const source = view.get(Claims, keyFor(namespace, name));
  if (!source)
    return refused(
      `error getting PVC ${name} (namespace "${namespace}") from api server: ${notFound(Claims, name).message}`,
    );
  const phase = source.status?.phase;
  if (phase !== "Bound") return refused(`the PVC DataSource ${name} must have a status of Bound.  Got ${phase}`);
  if (isTerminating(source)) return refused(`the PVC DataSource ${name} is currently being deleted`);
  const requested = bytesOf(claim.spec.resources.requests.storage);
  const needed = bytesOf(source.spec.resources.requests.storage);
  if (requested < needed) {
    return refused(
      "error, new PVC request must be greater than or equal in size to the specified PVC data source, " +
        `requested ${requested} but source is ${needed}`,
    );
  }
  const volume = view.get(Volumes, source.spec.volumeName ?? "");
  const disk = volume && csiSourceOf(volume);
  if (disk?.driver !== driver.name || volume?.spec.claimRef?.uid !== source.metadata.uid) {
    return refused("claim in dataSource not bound or invalid");
  }
  if (volumeModeOf(volume) !== volumeModeOf(claim)) {
    return refused(
      "the source PVC and destination PVCs must have the same volume mode for cloning.  " +
        `Source is ${volumeModeOf(volume)}, but new PVC requested ${volumeModeOf(claim)}`,
    );
  }
  return { kind: "copy", source: { volumeId: disk.volumeHandle }, sourceClaim: source };
}

function whyModeMayNotChange(claim: PersistentVolumeClaim, content: VolumeSnapshotContent): string | undefined {
  const mode = content.spec.sourceVolumeMode;
  if (!mode || mode === volumeModeOf(claim) || annotationOf(content, Annotation.allowVolumeModeChange) === "true")
    return undefined;
  return (
    `requested volume ${claim.metadata.namespace}/${claim.metadata.name} modifies the mode of the source volume but does not have ` +
    `permission to do so. ${Annotation.allowVolumeModeChange} annotation is not present on snapshotcontent ${content.metadata.name}`
  );
}

function restoreOf(
  claim: PersistentVolumeClaim,
  { namespace, name }: DataSource,
  driver: Copier,
  view: Reader,
): Origin {
  if (!driver.capabilities.has("CREATE_DELETE_SNAPSHOT"))
    return refused("CSI driver does not support snapshot restore");
  const snapshot = view.get(Snapshots, keyFor(namespace, name));
  if (!snapshot) return refused(`error getting snapshot ${name} from api server: ${notFound(Snapshots, name).message}`);
  if (isTerminating(snapshot)) return refused(`snapshot ${name} is currently being deleted`);
  const content = view.get(SnapshotContents, snapshot.status?.boundVolumeSnapshotContentName ?? "");
  if (content?.spec.volumeSnapshotRef.uid !== snapshot.metadata.uid) return refused(`snapshot ${name} not bound`);
  if (content.spec.driver !== driver.name)
    return refused(`snapshot ${name} belongs to another CSI driver than the claim's class`);
  const snapshotId = content.status?.snapshotHandle;
  if (!snapshot.status?.readyToUse || !snapshotId) return refused(`snapshot ${name} is not Ready`);
  const requested = bytesOf(claim.spec.resources.requests.storage);
  const needed = bytesOf(snapshot.status.restoreSize ?? "0");
  if (requested < needed)
    return refused(
      `requested volume size ${requested} is less than the size ${needed} for the source snapshot ${name}`,
    );
  const why = whyModeMayNotChange(claim, content);
  return why ? refused(why) : { kind: "copy", source: { snapshotId } };
}

/** A reference across namespaces may name a content, which stands for the snapshot that it is bound to. */
function snapshotBehind(source: DataSource, view: Reader): DataSource | undefined {
  const reference = view.get(SnapshotContents, source.name)?.spec.volumeSnapshotRef;
  if (!reference?.name || reference.namespace !== source.namespace) return undefined;
  const snapshot = view.get(Snapshots, keyFor(reference.namespace, reference.name));
  return snapshot?.metadata.uid === reference.uid
    ? { ...source, kind: Snapshots.kind, name: reference.name }
    : undefined;
}

export function originOf(claim: PersistentVolumeClaim, driver: Copier, view: Reader): Origin {
  const named = dataSourceOf(claim);
  if (!named) return { kind: "empty" };
  const namesContent = named.apiGroup === SNAPSHOT_GROUP && named.kind === SnapshotContents.kind && named.namespace;
  const source = namesContent ? snapshotBehind(named, view) : named;
  if (!source)
    return refused(`VolumeSnapshotContent ${named.name} is not bound to a snapshot in namespace ${named.namespace}`);

  const isClone = !source.apiGroup && source.kind === Claims.kind;
  if (!isClone && !(source.apiGroup === SNAPSHOT_GROUP && source.kind === Snapshots.kind)) return { kind: "populator" };
  const barred = whyNotGranted(claim, source, view);
  if (barred) return refused(barred);
  const located = { ...source, namespace: source.namespace ?? claim.metadata.namespace };
  const origin = (isClone ? cloneOf : restoreOf)(claim, located, driver, view);
  if (origin.kind !== "refused") return origin;
  return refused(`error getting handle for DataSource Type ${source.kind} by Name ${source.name}: ${origin.why}`);
}
