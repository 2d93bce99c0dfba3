import type { Inventory } from "../../inventory/inventory.js";
import { isKind, Nodes, Volumes } from "../../kube/kinds.js";
import { keyOf } from "../../kube/metadata.js";
import { Label } from "../../kube/names.js";
import type { Node, PersistentVolume } from "../../kube/objects.js";
import { isReachableFrom } from "../../rules/volume-match.js";
import { because } from "../../runtime/effects.js";
import type { Fork } from "../fork/fork.js";
import { type Harm, isOrdered, startsDeletion } from "../fork/journal.js";
import { listed } from "../standing/words.js";

/* Data that lies on a node's own disks, and so goes with the node. */

/** The values by which a volume's affinity chooses nodes. One that any node would meet has none. */
export function chosenValuesOf({ spec }: PersistentVolume): string[] {
  return (spec.nodeAffinity?.required?.nodeSelectorTerms ?? [])
    .flatMap(({ matchExpressions = [], matchFields = [] }) => [...matchExpressions, ...matchFields])
    .flatMap(({ operator, values = [] }) => (operator === "In" ? values : []));
}

export function liesWhereItIsReached(volume: PersistentVolume, { drivers }: Inventory): boolean {
  const { local, hostPath } = volume.spec;
  return (
    Boolean(local ?? hostPath ?? drivers.of(volume)?.driver.nodes === "affinity") && chosenValuesOf(volume).length > 0
  );
}

/** The volumes of which a node holds a copy. Call `readRelated` of the inventory's drivers first. */
export function volumesOn(node: Node, inventory: Inventory): PersistentVolume[] {
  return inventory.view
    .all(Volumes)
    .filter((volume) =>
      liesWhereItIsReached(volume, inventory)
        ? isReachableFrom(volume, node)
        : inventory.drivers.nodesOf(volume)?.includes(node.metadata.name),
    );
}

/** The volumes that may have their only copy on a node, though nothing proves it. */
export function volumesPerhapsOn(node: Node, inventory: Inventory): PersistentVolume[] {
  const { drivers, view } = inventory;
  const names = [node.metadata.name, node.metadata.labels?.[Label.hostname]];
  return view.all(Volumes).filter((volume) => {
    if (drivers.of(volume)) return drivers.nodesOf(volume) === undefined;
    const isTied = chosenValuesOf(volume).some((value) => names.includes(value)) && isReachableFrom(volume, node);
    return isTied && !liesWhereItIsReached(volume, inventory);
  });
}

/** What it costs that these nodes are gone for good. A Node may be deleted while its machine lives, so by default that is a risk. */
export function harmsOfLosing(lost: readonly Node[], fork: Fork, fate: Harm["fate"] = "at-risk"): Harm[] {
  const { slice, journal } = fork;
  const { inventory } = slice;
  if (lost.length === 0) return [];
  const gone = new Set(lost.map(keyOf));
  const left = fork.all(Nodes).filter((node) => !gone.has(keyOf(node)));
  return slice.all(Volumes).flatMap((volume): Harm[] => {
    const byAffinity = liesWhereItIsReached(volume, inventory);
    const copies = inventory.drivers.nodesOf(volume) ?? [];
    const holds = (node: Node): boolean => (byAffinity ? isReachableFrom(volume, node) : copies.includes(keyOf(node)));
    const holders = lost.filter(holds);
    // Nodes that reach one path each have a folder of their own there, so another is no second copy.
    if (holders.length === 0 || (!byAffinity && left.some(holds))) return [];
    const where = `the disks of node ${listed(holders.map(keyOf))}`;
    const isUnsure = byAffinity && left.some(holds);
    const why = isUnsure ? `its data may lie on ${where}` : `its only copy lies on ${where}`;
    const cause = because(`${why}, and is lost with the machine`, ...holders);
    return [
      {
        sequence: journal.entries.length,
        phase: journal.phase,
        cause,
        volume: keyOf(volume),
        fate: isUnsure ? "at-risk" : fate,
        snapshots: ["*"],
      },
    ];
  });
}

/** One that the action makes again is the same machine. That a fork's kubelet registers anew proves nothing. */
export function deletedNodesIn({ journal }: Fork): Node[] {
  const nodes = new Map<string, Node>();
  for (const entry of journal.entries) {
    const { object, before } = entry;
    if (!isKind(object, Nodes)) continue;
    if (startsDeletion(entry)) nodes.set(keyOf(object), object);
    else if (!before && isOrdered(entry)) nodes.delete(keyOf(object));
  }
  return [...nodes.values()];
}
