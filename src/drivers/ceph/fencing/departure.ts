import { isTrue } from "../../../kube/conditions.js";
import type { CephClient } from "../../../kube/fence.js";
import type { Node } from "../../../kube/objects.js";
import { uniqueNameOf } from "../../../rules/attachment.js";
import { hostCidr, isAt } from "../../../rules/fences.js";
import { isOutOfService } from "../../../rules/taints.js";
import { addressIn } from "./addresses.js";

/** The terms on which a volume leaves a node. */
export type Departure =
  /** The node is out of service, or deleted, in which case nothing says that it let go. */
  | { kind: "fence"; maybeInUse: boolean }
  | { kind: "released" }
  /** The node is healthy and still has the volume, so its key may yet be needed. */
  | { kind: "held" }
  /** The node is silent and may be writing, and nobody has declared it dead. */
  | { kind: "unsafe" };

export function departureFrom(node: Node | undefined, driver: string, volumeId: string): Departure {
  if (!node) return { kind: "fence", maybeInUse: true };
  const inUse = node.status?.volumesInUse?.includes(uniqueNameOf({ driver, volumeHandle: volumeId })) ?? false;
  if (isOutOfService(node)) return { kind: "fence", maybeInUse: inUse };
  if (!inUse) return { kind: "released" };
  return { kind: isTrue(node, "Ready") ? "held" : "unsafe" };
}

/** The other nodes that a fence on the address would also cut off. */
export function othersAt(address: string, fenced: string, nodes: Node[], clients: CephClient[]): string[] {
  const claimants = new Set(clients.filter((client) => isAt(client, hostCidr(address))).map(({ spec }) => spec.node));
  return nodes
    .filter(
      ({ metadata, status }) =>
        claimants.has(metadata.name) || status?.addresses?.some((own) => addressIn(own.address) === address),
    )
    .map(({ metadata }) => metadata.name)
    .filter((name) => name !== fenced);
}
