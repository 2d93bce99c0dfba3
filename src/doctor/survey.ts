import { systemClock } from "../kube/clock.js";
import { CephClients, Fences } from "../kube/fence.js";
import * as kinds from "../kube/kinds.js";
import { Claims, Events, groupKindOf, type Kind, Pods, Volumes } from "../kube/kinds.js";
import { controllerOf, keyFor, keyOf } from "../kube/metadata.js";
import type {
  Event,
  KubeObject,
  OwnerReference,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
} from "../kube/objects.js";
import { guessKind } from "../kube/plural.js";
import { CONTROLLER_KINDS } from "../kube/workloads.js";
import { FreeVolumes } from "../rules/free-volumes.js";
import { LimitRanges } from "../rules/limit-range.js";
import { holdOf } from "../rules/reclaim.js";
import { Cache } from "../runtime/cache.js";
import { claimKeyOf, podsByClaim } from "../runtime/indexes.js";
import { indexOf, keysFrom } from "../runtime/view.js";

/** The built-in kinds that hold a pod template. */
export const WORKLOAD_KINDS: Kind[] = [
  ...CONTROLLER_KINDS,
  { apiVersion: "v1", kind: "ReplicationController", plural: "replicationcontrollers", namespaced: true },
  { apiVersion: "v1", kind: "PodTemplate", plural: "podtemplates", namespaced: true },
];

/** Every kind that a check reads. */
export const SURVEYED_KINDS: Kind[] = [
  ...WORKLOAD_KINDS,
  Claims,
  Volumes,
  Pods,
  Events,
  kinds.StorageClasses,
  kinds.Attachments,
  kinds.CsiDrivers,
  kinds.CsiNodes,
  kinds.Nodes,
  kinds.Namespaces,
  kinds.Quotas,
  kinds.Snapshots,
  kinds.SnapshotContents,
  kinds.SnapshotClasses,
  kinds.ReferenceGrants,
  LimitRanges,
  Fences,
  CephClients,
];

/** How the objects were come by, which decides what the absence of one means. */
export interface Sight {
  from: "file" | "cluster";
  /** When a cluster was read. */
  nowMs?: number;
  /** Whether a list was read in full. Undefined where a file does not say. */
  wasRead?(kind: Kind, namespace: string | undefined): boolean | undefined;
}

const warningsByUid = indexOf(Events, (event) => keysFrom(event.type === "Warning" && event.involvedObject?.uid));

function lastSeenMs({ lastTimestamp, metadata }: Event): number {
  return Date.parse(lastTimestamp ?? metadata.creationTimestamp);
}

/** The objects of one moment, indexed, and the knowledge of what is missing from them. */
export class Survey extends Cache {
  private readonly present = new Set<Kind | undefined>();
  private free: FreeVolumes | undefined;
  private holdsWorkloads: boolean | undefined;

  constructor(
    objects: Iterable<KubeObject>,
    readonly sight: Sight,
  ) {
    super(systemClock, () => {});
    for (const kind of SURVEYED_KINDS) this.open(kind);
    let kind: Kind | undefined;
    for (const object of objects) {
      if (kind?.kind !== object.kind || kind.apiVersion !== object.apiVersion) {
        kind = this.kindNamed(groupKindOf(object)) ?? guessKind(object);
        this.open(kind);
        this.present.add(kind);
      }
      this.observe(kind, { type: "ADDED", object });
    }
  }

  /** Whether an object of this kind that is not here can be taken not to exist. */
  sees(kind: Kind, namespace?: string): boolean {
    const known = this.sight.wasRead?.(kind, namespace);
    if (known !== undefined) return known;
    if (kind === Pods || WORKLOAD_KINDS.includes(kind)) return this.fileHoldsWorkloads();
    return this.present.has(kind) || (kind === Volumes && this.present.has(kinds.StorageClasses));
  }

  get freeVolumes(): FreeVolumes {
    if (!this.free) {
      this.free = new FreeVolumes();
      for (const volume of this.all(Volumes)) this.free.set(volume.metadata.name, volume);
    }
    return this.free;
  }

  /** The volume that names this claim in return. */
  volumeOf(claim: PersistentVolumeClaim): PersistentVolume | undefined {
    const volume = this.get(Volumes, claim.spec.volumeName ?? "");
    return volume && holdOf(volume, claim).kind === "bound" ? volume : undefined;
  }

  /** The claim with the name in the volume's claimRef, which may be a namesake of the one that it was bound to. */
  claimNamedBy(volume: PersistentVolume): PersistentVolumeClaim | undefined {
    return this.get(Claims, claimKeyOf(volume) ?? "");
  }

  podsOf(claim: PersistentVolumeClaim): Pod[] {
    return this.find(podsByClaim, keyOf(claim));
  }

  owner(dependent: KubeObject, reference: OwnerReference | undefined): KubeObject | undefined {
    const kind = reference && this.kindNamed(groupKindOf(reference));
    const owner = kind && this.get(kind, keyFor(kind.namespaced ? dependent.metadata.namespace : "", reference.name));
    return owner?.metadata.uid === reference?.uid ? owner : undefined;
  }

  /** The highest of an object's controllers that is known, such as a pod's Deployment, or else the object. */
  workloadOf(object: KubeObject): KubeObject {
    const chain = new Set<KubeObject>();
    let top = object;
    for (let next: KubeObject | undefined = top; next && !chain.has(next); next = this.owner(top, controllerOf(top))) {
      top = next;
      chain.add(top);
    }
    return top;
  }

  /** The message of the latest warning with one of these reasons. */
  warningOf(object: KubeObject, ...reasons: string[]): string | undefined {
    return this.find(warningsByUid, object.metadata.uid)
      .filter(({ reason = "" }) => reasons.includes(reason))
      .sort((a, b) => lastSeenMs(a) - lastSeenMs(b))
      .at(-1)?.message;
  }

  /** A file does not say which kinds were asked for, but its pods and workloads give each other away. */
  private fileHoldsWorkloads(): boolean {
    const absent = (reference: OwnerReference | undefined): boolean => {
      const kind = reference && this.kindNamed(groupKindOf(reference));
      if (kind === kinds.ReplicaSets && this.present.has(kinds.Deployments)) return false;
      return kind !== undefined && WORKLOAD_KINDS.includes(kind) && !this.present.has(kind);
    };
    const hasReplicas = (kind: Kind<KubeObject & { status?: { replicas?: number } }>): boolean =>
      this.all(kind).some(({ status }) => status?.replicas);
    this.holdsWorkloads ??=
      [...WORKLOAD_KINDS, kinds.Nodes].some((kind) => this.present.has(kind)) &&
      (this.present.has(Pods)
        ? !this.all(Pods).some((pod) => absent(controllerOf(pod)))
        : !hasReplicas(kinds.StatefulSets) && !hasReplicas(kinds.Deployments) && !this.anyNodeUsesVolumes());
    return this.holdsWorkloads;
  }

  private anyNodeUsesVolumes(): boolean {
    return this.all(kinds.Nodes).some(({ status }) => status?.volumesInUse?.length);
  }
}
