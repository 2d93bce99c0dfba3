import type { Inventory } from "../../inventory/inventory.js";
import { UserError } from "../../kube/errors.js";
import { Nodes, Volumes } from "../../kube/kinds.js";
import { keyOf } from "../../kube/metadata.js";
import type { Node, PersistentVolume } from "../../kube/objects.js";
import { zonesOfNode, zonesOfVolume } from "../../verdict/data/in-zones.js";
import { listed } from "../../verdict/standing/words.js";

/** What is gone for good. */
export interface Place {
  is: "node" | "zone";
  name: string;
}

/** A place as one cluster has it. */
export interface LostPlace extends Place {
  nodes: Node[];
  /** Every name that the zone goes by. None for a node. */
  zones: string[];
}

export function placeNamed(text: string): Place {
  const [, noun, name] = /^(nodes?|no|zones?)\/([^\s/]+)$/i.exec(text) ?? [];
  if (!noun || !name) throw new UserError(`--lose takes node/NAME or zone/NAME, not "${text}"`);
  return { is: /^n/i.test(noun) ? "node" : "zone", name };
}

/** Refuses a name that the cluster does not have, since losing nothing would look safe. */
export async function findPlace({ is, name }: Place, inventory: Inventory): Promise<LostPlace> {
  await inventory.read([Nodes, Volumes], undefined, { whole: true });
  if (is === "node") {
    const found = await inventory.fetch(Nodes, name);
    if (found.is !== "present") throw new UserError(`Node ${name} is not among what could be read`);
    return { is, name, nodes: [found.object], zones: [] };
  }
  const all = inventory.view.all(Nodes);
  const zonesOfDisks = inventory.view.all(Volumes).flatMap((volume) => zonesOfVolume(volume) ?? []);
  const known = [...new Set([...all.flatMap(zonesOfNode), ...zonesOfDisks])].sort();
  if (!known.includes(name)) {
    const others = known.length > 0 ? `; there are ${listed(known)}` : "";
    throw new UserError(`no node or volume that could be read is in zone ${name}${others}`);
  }
  const nodes = all.filter((node) => zonesOfNode(node).includes(name));
  const gone = new Set(nodes.map(keyOf));
  const elsewhere = new Set(all.filter((node) => !gone.has(keyOf(node))).flatMap(zonesOfNode));
  const aliases = nodes.flatMap(zonesOfNode).filter((zone) => !elsewhere.has(zone));
  return { is, name, nodes, zones: [...new Set([name, ...aliases])] };
}

export function liesWithin({ zones }: LostPlace, volume: PersistentVolume): boolean {
  return zonesOfVolume(volume)?.every((zone) => zones.includes(zone)) ?? false;
}
