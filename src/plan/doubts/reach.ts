import { Claims, Namespaces, Nodes, Pods, Snapshots, Volumes } from "../../kube/kinds.js";
import { keyFor, keyOf } from "../../kube/metadata.js";
import type { KubeObject, PersistentVolume, VolumeSnapshot } from "../../kube/objects.js";
import { claimKeyOf } from "../../runtime/indexes.js";
import type { Origin } from "../fork/origin.js";
import { isPlaceholder } from "../fork/placeholders.js";
import { groupBy } from "../group-by.js";
import { claimWishesOf, isWorkload, wishesMetBy } from "../workloads.js";

/** Something that the fork could not run or read, and the volumes that it might affect. */
export interface Doubt {
  why: string;
  volumes: PersistentVolume[];
  /** A namespace that may hold claims of which nothing read gives a sign. */
  unseenIn?: string;
}

/** Which of the original cluster's volumes an object has a hand on. */
export class Reach {
  private readonly dependentsOf: (uid: string) => KubeObject[];
  private readonly volumesWishedAs: (wish: string) => PersistentVolume[];
  private readonly volumesIn: (namespace: string) => PersistentVolume[];
  private readonly usersIn: (namespace: string) => KubeObject[];

  constructor(private readonly origin: Origin) {
    const objects = origin.everything();
    const volumes = origin.all(Volumes);
    this.dependentsOf = groupBy(objects, ({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? []);
    this.volumesWishedAs = groupBy(volumes, (volume) => wishesMetBy(claimKeyOf(volume) ?? ""));
    this.volumesIn = groupBy(volumes, ({ spec }) => [spec.claimRef?.namespace ?? ""]);
    this.usersIn = groupBy(
      objects.filter((object) => isWorkload(object) || object.kind === Claims.kind),
      ({ metadata }) => [metadata.namespace ?? "", ""],
    );
  }

  /** With no namespace, all of them. */
  within(namespace: string | undefined): PersistentVolume[] {
    return namespace ? this.volumesIn(namespace) : this.origin.all(Volumes);
  }

  /** Whether neither claims nor volumes were read that would show what a namespace holds. */
  isBlindTo(namespace: string): boolean {
    const { origin } = this;
    const { coverage } = origin.source;
    if (coverage.knows(Volumes) || coverage.knows(Claims, namespace)) return false;
    return (
      coverage.wasDenied(Claims) ||
      (origin.all(Claims).every(isPlaceholder) && origin.all(Volumes).every(isPlaceholder))
    );
  }

  /** The volumes that an object is, names, holds or owns, however indirectly. */
  of(object: KubeObject): PersistentVolume[] {
    return [...this.directlyOf(object), ...this.ofOwner(object.metadata.uid)];
  }

  ofOwner(uid: string, seen = new Set([uid])): PersistentVolume[] {
    return this.dependentsOf(uid).flatMap((dependent) =>
      seen.has(dependent.metadata.uid)
        ? []
        : [...this.directlyOf(dependent), ...this.ofOwner(dependent.metadata.uid, seen.add(dependent.metadata.uid))],
    );
  }

  /** The volumes of the workloads and claims that bear an object's name, in their own or in a label. */
  ofNamesakes({ metadata: { name, namespace = "" } }: KubeObject): PersistentVolume[] {
    const bears = ({ metadata }: KubeObject): boolean =>
      `-${metadata.name}-`.includes(`-${name}-`) || Object.values(metadata.labels ?? {}).includes(name);
    return this.usersIn(namespace)
      .filter(bears)
      .flatMap((object) => this.of(object));
  }

  private directlyOf(object: KubeObject): PersistentVolume[] {
    const { name, namespace } = object.metadata;
    switch (object.kind) {
      case Volumes.kind:
        return [this.origin.get(Volumes, name) ?? []].flat();
      case Claims.kind:
        return this.volumesWishedAs(keyOf(object));
      case Snapshots.kind:
        return this.volumesWishedAs(
          keyFor(namespace, (object as VolumeSnapshot).spec.source.persistentVolumeClaimName ?? "?"),
        );
      case Nodes.kind:
        return this.origin.all(Pods).flatMap((pod) => (pod.spec.nodeName === name ? this.directlyOf(pod) : []));
      case Namespaces.kind:
        return this.volumesIn(name);
      default:
        return isWorkload(object) ? claimWishesOf(object).flatMap(this.volumesWishedAs) : [];
    }
  }
}

/** The doubt over something that could take a namespace's claims, if those were not read. */
export function blindnessTo(namespace: string, reach: Reach): Doubt[] {
  const why = `neither the claims of namespace ${namespace} nor the volumes could be read`;
  return reach.isBlindTo(namespace) ? [{ why, volumes: [], unseenIn: namespace }] : [];
}
