import { dependentsByOwner } from "../inventory/indexes.js";
import { type Inventory, untrimmed } from "../inventory/inventory.js";
import { makerOf } from "../kube/glob.js";
import { sameJson, valueAt } from "../kube/json.js";
import * as kinds from "../kube/kinds.js";
import { groupKindOf, isCustom, isKind, type Kind } from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import type { KubeObject, LabelSelector, Node, PodSpec } from "../kube/objects.js";
import { matchesSelector } from "../kube/selectors.js";
import { type Index, keysFrom } from "../runtime/view.js";
import { dataPlacesOf, isDataSetting } from "../tools/data-directories.js";
import type { DataDirectory } from "../tools/schema.js";
import type { Tool } from "../tools/tool.js";
import { runningContainersOf } from "../verdict/data/mounts.js";
import { needKeyFor } from "../verdict/data/needs.js";
import { servedFrom } from "../verdict/data/servers.js";
import { worldAsRead } from "../verdict/standing/world.js";
import { isWorkload, podSpecOf } from "../verdict/workloads.js";
import { CONSENT } from "./consent.js";
import type { Write } from "./write.js";

/*
 * A fork takes a hundred times as long as a write, and most writes come nowhere near data. This tells those apart.
 * Guarantees: it judges no loss. It passes only a write that can reach no data, and leaves all else to `assess`.
 */

/** What the storage lifecycle runs on, and what holds everything else. */
const STORAGE: Kind[] = [
  kinds.Claims,
  kinds.Volumes,
  kinds.Attachments,
  kinds.Snapshots,
  kinds.SnapshotContents,
  kinds.StorageClasses,
  kinds.SnapshotClasses,
  kinds.CsiDrivers,
  kinds.CsiNodes,
  kinds.StatefulSets,
  kinds.Revisions,
  kinds.ReplicationControllers,
  kinds.Nodes,
  kinds.Namespaces,
  kinds.Definitions,
];
/** Controllers choose these by their labels. */
const SELECTED: Kind[] = [kinds.Pods, kinds.ReplicaSets, kinds.Revisions, kinds.Nodes];
const POD_OWN = ["name", "emptyDir", "configMap", "secret", "projected", "downwardAPI", "image"];
const IDLE_MARK = /^[^/]*$|^(app|kubectl)\.kubernetes\.io\/|^deployment\.kubernetes\.io\/revision$/;
const BOOKKEEPING = { resourceVersion: undefined, generation: undefined, managedFields: undefined };

function isOneOf(object: KubeObject, list: Kind[]): boolean {
  return list.some((kind) => isKind(object, kind));
}

function mountsStore(spec: PodSpec | undefined): boolean {
  return spec?.volumes?.some((volume) => Object.keys(volume).some((key) => !POD_OWN.includes(key))) ?? false;
}

/** The workloads whose data directories a setting could move. */
const mountersByNamespace: Index<KubeObject> = {
  kind: undefined,
  keysOf: (object) =>
    keysFrom(
      isWorkload(object) &&
        !isOneOf(object, [kinds.Pods, kinds.ReplicaSets]) &&
        (isKind(object, kinds.StatefulSets) || mountsStore(podSpecOf(object))) &&
        object.metadata.namespace,
    ),
};

/** What a workload could adopt, and then delete. */
const straysByNamespace: Index<KubeObject> = {
  kind: undefined,
  keysOf: (object) =>
    keysFrom(
      !object.metadata.ownerReferences?.some(({ controller }) => controller) &&
        isOneOf(object, [kinds.Pods, kinds.ReplicaSets]) &&
        object.metadata.namespace,
    ),
};

function changedKeys(before: unknown, after: unknown): string[] {
  const [was, is] = [before ?? {}, after ?? {}] as Record<string, unknown>[];
  return Object.keys({ ...was, ...is }).filter((key) => !sameJson(was?.[key], is?.[key]));
}

/** A node's pods stay unless it is tainted to drive them off. */
function withoutCordon(node: Node): unknown {
  return { ...node.spec, unschedulable: undefined, taints: node.spec?.taints?.filter(isEvicting) ?? [] };
}

function isEvicting({ key, effect }: { key: string; effect: string }): boolean {
  return effect === "NoExecute" || key.endsWith("/out-of-service");
}

/** Whether all is the same but for labels, annotations and the status. */
function changesOnlyMarks(before: KubeObject, after: KubeObject): boolean {
  const rest = (object: KubeObject): unknown => ({
    ...object,
    status: undefined,
    metadata: { ...object.metadata, ...BOOKKEEPING, labels: undefined, annotations: undefined },
    ...(isKind(object, kinds.Nodes) && { spec: withoutCordon(object) }),
  });
  return sameJson(rest(before), rest(after));
}

/** Whether it changes only what a controller reports of its resource. */
export function isReport({ is, object, before }: Write): boolean {
  const marksOf = ({ metadata }: KubeObject): unknown => [metadata.labels, metadata.annotations];
  return is === "changed" && !!before && changesOnlyMarks(before, object) && sameJson(marksOf(before), marksOf(object));
}

export class Screen {
  private readonly directories: DataDirectory[];
  private readonly stateful = new WeakMap<KubeObject, boolean>();
  private readonly settings = new WeakMap<KubeObject, { whole: string[]; keys: string[] }>();

  constructor(
    private readonly inventory: Inventory,
    private readonly installedTools: () => Tool[],
  ) {
    this.directories = inventory.tools.flatMap(({ dataDirectories }) => dataDirectories);
    for (const index of [mountersByNamespace, straysByNamespace, dependentsByOwner]) inventory.view.keyCount(index);
  }

  async mayReachData(write: Write): Promise<boolean> {
    if (this.reachesByItself(write)) return true;
    for (const tool of this.installedTools())
      if (tool.follows(write) && (await tool.react(write, worldAsRead(this.inventory))).length > 0) return true;
    return false;
  }

  private reachesByItself(write: Write): boolean {
    const { is, object, before } = write;
    if (is === "changed" && before && this.isIdle(before, object)) return false;
    if (is === "created" && this.isNewStorage(object)) return false;
    const { namespace = "", uid } = object.metadata;
    const { view, drivers } = this.inventory;
    if ([object, before].some((state) => state && this.holds(state)) || this.ownsData(uid)) return true;
    if (before && drivers.volumesNeeding(groupKindOf(object), needKeyFor(object)).length > 0) return true;
    if (isKind(object, kinds.Autoscalers)) return this.scalesData(object.spec.scaleTargetRef, namespace);
    if (isOneOf(object, [kinds.ConfigMaps, kinds.Secrets])) return this.movesData(write);
    if (!isWorkload(object) && !isKind(object, kinds.Services)) return false;
    if (servedFrom(namespace, this.inventory).length > 0) return true;
    if (isKind(object, kinds.Services)) return false;
    // A pod that joins a workload by its labels makes that one pod too many, and a workload takes in the strays that it selects.
    if (isKind(object, kinds.Pods)) return is !== "deleted" && this.joinsData(write);
    return view.find(straysByNamespace, namespace).some((stray) => this.holds(stray) && selects(object, stray));
  }

  /** A change to marks that no controller of Kubernetes, no operator and no part of Stowage takes orders from. */
  private isIdle(before: KubeObject, after: KubeObject): boolean {
    if (!changesOnlyMarks(before, after)) return false;
    const labels = changedKeys(before.metadata.labels, after.metadata.labels);
    if (labels.length > 0 && isOneOf(after, SELECTED)) return false;
    const marks = [...labels, ...changedKeys(before.metadata.annotations, after.metadata.annotations)];
    if (isCustom(after) && !(marks.every((key) => key === CONSENT) && sameStatus(before, after))) return false;
    return marks.every((key) => key === CONSENT || IDLE_MARK.test(key) || this.isNobodys(key));
  }

  private isNobodys(mark: string): boolean {
    const maker = makerOf(mark);
    if (!maker || maker.endsWith(".stowage")) return false;
    return !this.inventory.kinds().some(({ apiVersion }) => makerOf(apiVersion) === maker);
  }

  /** An empty namespace, or the order for a new disk or snapshot, which nothing will take away again. */
  private isNewStorage(object: KubeObject): boolean {
    if (isKind(object, kinds.Namespaces)) return true;
    if (isKind(object, kinds.Snapshots)) return object.spec.source.persistentVolumeClaimName !== undefined;
    return isKind(object, kinds.Claims) && !object.spec.volumeName && !object.metadata.ownerReferences?.length;
  }

  /** Whether the object is storage, may stand for some, or runs pods that keep any. */
  private holds(object: KubeObject): boolean {
    if (isOneOf(object, STORAGE)) return true;
    if (isCustom(object)) return !this.inventory.tools.some((tool) => tool.isHarmless(groupKindOf(object)));
    if (!isWorkload(object)) return false;
    let holds = this.stateful.get(object);
    if (holds === undefined) {
      const spec = podSpecOf(untrimmed(object));
      holds =
        !spec ||
        mountsStore(spec) ||
        runningContainersOf(spec).some((container) => dataPlacesOf(container, this.directories).length > 0);
      this.stateful.set(object, holds);
    }
    return holds;
  }

  private ownsData(uid: string | undefined): boolean {
    const { view, drivers } = this.inventory;
    const owners = new Set(keysFrom(uid));
    for (const owner of owners) {
      for (const each of view.find(dependentsByOwner, owner)) {
        // A DaemonSet's revisions are only its past.
        if (isKind(each, kinds.Revisions)) continue;
        if (this.holds(each) || drivers.volumesNeeding(groupKindOf(each), needKeyFor(each)).length > 0) return true;
        owners.add(each.metadata.uid);
      }
    }
    return false;
  }

  private scalesData({ kind, name }: { kind: string; name: string }, namespace: string): boolean {
    const target =
      kind === kinds.Deployments.kind && this.inventory.view.get(kinds.Deployments, keyFor(namespace, name));
    return !target || this.holds(target) || this.ownsData(target.metadata.uid);
  }

  private joinsData({ object }: Write): boolean {
    const { view } = this.inventory;
    return view
      .find(mountersByNamespace, object.metadata.namespace ?? "")
      .some((workload) => object.metadata.labels && selects(workload, object));
  }

  /** Whether a workload with a disk may take its data directory from what changes in a ConfigMap or a Secret. */
  private movesData({ is, object, before }: Write): boolean {
    const { name, namespace = "" } = object.metadata;
    const changed = changedKeys(valueAt(before, ["data"]), is === "deleted" ? {} : valueAt(object, ["data"]));
    return this.inventory.view.find(mountersByNamespace, namespace).some((workload) => {
      const { whole, keys } = this.settingsOf(workload);
      return changed.some(
        (key) =>
          keys.includes(`${name} ${key}`) ||
          whole.some((each) => each.startsWith(`${name} `) && isDataSetting(each.slice(name.length + 1) + key)),
      );
    });
  }

  /** Each source that it takes whole, as "NAME PREFIX", and each key that it takes a data directory from, as "NAME KEY". */
  private settingsOf(workload: KubeObject): { whole: string[]; keys: string[] } {
    let settings = this.settings.get(workload);
    if (!settings) {
      const spec = podSpecOf(untrimmed(workload));
      const containers = spec ? runningContainersOf(spec) : [];
      settings = {
        whole: containers
          .flatMap(({ envFrom = [] }) => envFrom)
          .map(({ prefix = "", configMapRef, secretRef }) => `${(configMapRef ?? secretRef)?.name} ${prefix}`),
        keys: containers
          .flatMap(({ env = [] }) => env.filter(({ name }) => isDataSetting(name)))
          .flatMap(({ valueFrom }) => valueFrom?.configMapKeyRef ?? valueFrom?.secretKeyRef ?? [])
          .map(({ name, key }) => `${name} ${key}`),
      };
      this.settings.set(workload, settings);
    }
    return settings;
  }
}

function sameStatus(before: KubeObject, after: KubeObject): boolean {
  return sameJson(valueAt(before, ["status"]), valueAt(after, ["status"]));
}

function selects(workload: KubeObject, { metadata }: KubeObject): boolean {
  const selector = valueAt(workload, ["spec", "selector"]) as LabelSelector | undefined;
  return selector !== undefined && matchesSelector(metadata.labels, selector);
}
