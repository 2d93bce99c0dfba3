import { isIPv6 } from "node:net";
import type { CephClient, Fence } from "../kube/fence.js";
import { TaintKey } from "../kube/names.js";
import type { Node } from "../kube/objects.js";
import { isOutOfService } from "./taints.js";

export function hostCidr(address: string): string {
  return `${address}/${isIPv6(address) ? 128 : 32}`;
}

export function addressesIn({ addresses, otherAddresses }: CephClient["spec"], clusterID: string): string[] {
  return [addresses[clusterID] ?? [], otherAddresses?.[clusterID] ?? []].flat();
}

export function isAt({ spec }: CephClient, cidr: string): boolean {
  return Object.keys(spec.addresses).some((clusterID) => addressesIn(spec, clusterID).map(hostCidr).includes(cidr));
}

/** The fenced node, and every node that has published the fenced address. */
export function nodesConcerned({ spec }: Fence, clients: CephClient[]): string[] {
  const claimants = clients.filter((client) => isAt(client, spec.cidr)).map((client) => client.spec.node);
  return [...new Set([spec.node ?? [], claimants].flat())];
}

export interface LiftVerdict {
  liftable: boolean;
  why: string;
}

/** Whether the clients that a fence shuts out are known to be gone. Lifting it any sooner would revive them. */
export function liftVerdict(fence: Fence, nodes: Node[], clients: CephClient[]): LiftVerdict {
  const { spec } = fence;
  const stays = (why: string): LiftVerdict => ({ liftable: false, why });
  const { cidr, bootIDs = [] } = spec;
  if (spec.forceLift) return { liftable: true, why: "an administrator forced it" };
  if (spec.node === undefined) return stays("it was asked for through CSI-Addons, and stays until unfenced there");
  if (bootIDs.length === 0 || bootIDs.includes("")) return stays(`the boot of ${spec.node} that was fenced is unknown`);

  const claimants = clients.filter((client) => isAt(client, cidr));
  const names = nodesConcerned(fence, clients);
  const concerned = nodes.filter((node) => names.includes(node.metadata.name));
  for (const node of concerned) {
    const { name } = node.metadata;
    const bootID = node.status?.nodeInfo?.bootID;
    if (isOutOfService(node)) return stays(`${name} still has the taint ${TaintKey.outOfService}`);
    if (!bootID) return stays(`${name} reports no boot ID`);
    if (bootIDs.includes(bootID)) return stays(`${name} has not rebooted since it was fenced`);
  }
  const witness = concerned.find(({ metadata, status }) =>
    claimants.some((client) => client.spec.node === metadata.name && client.spec.bootID === status?.nodeInfo?.bootID),
  );
  if (!witness) return stays(`no node has reported the address ${cidr} from a new boot`);
  return { liftable: true, why: `${witness.metadata.name} is at that address, in service and on a new boot` };
}
