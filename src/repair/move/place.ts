import type { Inventory } from "../../inventory/inventory.js";
import { isTrue } from "../../kube/conditions.js";
import { UserError } from "../../kube/errors.js";
import { Claims, CsiNodes, Nodes, Volumes } from "../../kube/kinds.js";
import { Label } from "../../kube/names.js";
import type { Node, PersistentVolume, PersistentVolumeClaim, PodSpec, StorageClass } from "../../kube/objects.js";
import { claimKeysOf, splitOrdinal } from "../../kube/pods.js";
import { templateSpecOf } from "../../kube/workloads.js";
import { servingProvisioner } from "../../rules/in-tree.js";
import { whyNodeIsClosed } from "../../rules/placement/placement.js";
import { allowsTopologyOf } from "../../rules/storage-class.js";
import { fits, isReachableFrom } from "../../rules/volume-match.js";
import { setsByStem, templatesOf, volumeOf } from "../../verdict/standing/relations.js";
import { called, listed } from "../../verdict/standing/words.js";
import { usersOf } from "../swap.js";

/* Chooses where new disks are made: on a node that the workload's pod can then run on. */

export interface Need {
  key: string;
  storageClass: StorageClass;
  /** As the new disk will be asked for. */
  claim: PersistentVolumeClaim;
  /** The disk that it is made from, and whether the two must be reached from one node. */
  near?: PersistentVolume;
  mustBeNear?: boolean;
}

export function isStatic({ provisioner }: StorageClass): boolean {
  return provisioner === "kubernetes.io/no-provisioner";
}

/** The spec of a pod that uses these claims, or that would. */
export function podSpecFor(keys: string[], inventory: Inventory): PodSpec | undefined {
  const [pod] = usersOf(keys, inventory).pods;
  return pod?.spec ?? templateFor(keys, inventory);
}

function templateFor(keys: string[], inventory: Inventory): PodSpec | undefined {
  const { view } = inventory;
  const workloads = keys.flatMap((key) => {
    const claim = view.get(Claims, key);
    return claim ? templatesOf(claim, inventory) : view.find(setsByStem, splitOrdinal(key)?.parent ?? "");
  });
  return workloads.map(templateSpecOf).find(Boolean);
}

function readyNodes(inventory: Inventory): Node[] {
  if (inventory.extentOf(Nodes) !== "full")
    throw new UserError("this user may not list nodes, which this repair needs");
  return inventory.view.all(Nodes).filter((node) => isTrue(node, "Ready"));
}

function serves({ storageClass, claim }: Need, node: Node, { view }: Inventory): boolean {
  if (isStatic(storageClass))
    return view.all(Volumes).some((volume) => fits(volume, claim) && isReachableFrom(volume, node));
  const driver = servingProvisioner(storageClass.provisioner);
  const hasDriver = (name: string): boolean =>
    view.get(CsiNodes, name)?.spec.drivers?.some((each) => each.name === driver) === true;
  // A provisioner that is no CSI driver is on no node's list.
  const isListed = view.all(CsiNodes).some(({ metadata }) => hasDriver(metadata.name));
  return allowsTopologyOf(storageClass, node) && (!isListed || hasDriver(node.metadata.name));
}

/** `taken` has the nodes that were chosen for the other replicas. */
export function nodeFor(needs: Need[], zone: string | undefined, taken: string[], inventory: Inventory): string {
  const keys = needs.map(({ key }) => key);
  const { pods } = usersOf(keys, inventory);
  const spec = podSpecFor(keys, inventory);
  const pinned = templateFor(keys, inventory)?.nodeName;
  const staying = pods
    .flatMap(claimKeysOf)
    .filter((key) => !keys.includes(key))
    .flatMap((key) => inventory.view.get(Claims, key) ?? []);
  const tests: [string, (node: Node) => boolean][] = [
    [`is in zone ${zone}`, ({ metadata }) => zone === undefined || metadata.labels?.[Label.zone] === zone],
    [
      "is open to the workload's pods",
      (node) => (pinned ? node.metadata.name === pinned : !whyNodeIsClosed({ spec: spec ?? { containers: [] } }, node)),
    ],
    ...needs.map((need): (typeof tests)[number] => [
      isStatic(need.storageClass)
        ? `has a free volume of ${called(need.storageClass)} that fits`
        : `is served by ${called(need.storageClass)}`,
      (node) => serves(need, node, inventory) && (!need.mustBeNear || !need.near || isReachableFrom(need.near, node)),
    ]),
    ...staying.map((claim): (typeof tests)[number] => {
      const volume = volumeOf(claim, inventory);
      const says = `reaches ${called(claim)}, which the same pod uses; name the workload to move its claims together`;
      return [says, (node) => !volume || isReachableFrom(volume, node)];
    }),
  ];
  let nodes = readyNodes(inventory);
  const narrowed: string[] = [];
  for (const [says, test] of tests) {
    const left = nodes.filter(test);
    if (left.length < nodes.length || left.length === 0) narrowed.push(says);
    if (left.length === 0)
      throw new UserError(`the new disk of claim ${keys[0]} has no place: no Ready node ${listed(narrowed)}`);
    nodes = left;
  }
  const cost = (node: Node): number =>
    (pods.some((pod) => pod.spec.nodeName === node.metadata.name) ? 0 : 1e6) +
    (needs.every(({ near }) => !near || isReachableFrom(near, node)) ? 0 : 1e3) +
    taken.filter((name) => name === node.metadata.name).length;
  return nodes.reduce((best, node) => (cost(node) < cost(best) ? node : best)).metadata.name;
}

/** Where a disk can be read while its pod runs. `preferred` spares the copy a way between two nodes. */
export function readerNodeFor(key: string, volume: PersistentVolume, preferred: string, inventory: Inventory): string {
  const used = usersOf([key], inventory).pods.flatMap(({ spec }) => spec.nodeName ?? []);
  const able = readyNodes(inventory)
    .filter((node) => isReachableFrom(volume, node) && (used.length === 0 || used.includes(node.metadata.name)))
    .map(({ metadata }) => metadata.name);
  const name = able.includes(preferred) ? preferred : able[0];
  if (!name) throw new UserError(`no Ready node can read the disk of claim ${key}; \`stowage doctor\` says why`);
  return name;
}
