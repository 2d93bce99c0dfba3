import { isIPv6 } from "node:net";
import type { Kind } from "./kinds.js";
import { TaintKey } from "./names.js";
import type { KubeObject, Node, SecretReference, StringMap, Timestamp } from "./objects.js";

/** The durable record of one block in Ceph. It is written before the block is made, and deleted after it is lifted. */
export interface Fence extends KubeObject {
  spec: {
    driver: string;
    clusterID: string;
    /** Ceph's own name for the cluster, which several cluster IDs may share. */
    fsid: string;
    cidr: string;
    /** Absent when the fence was asked for through CSI-Addons, in which case no reboot lifts it. */
    node?: string;
    /** The boots whose clients are shut out. An empty one is unknown, so no boot can be shown to differ from it. */
    bootIDs?: string[];
    /** The credentials with which to lift it, where the driver's config file has none. */
    secretRef?: SecretReference;
    /** Which of Ceph's two blocklists has the entry. */
    list: "address" | "range";
    /** The entry's expiry as Ceph gave it back, which also tells it from one that someone else made. */
    until?: string;
    /** Whether every OSD that was up has been seen to know of the entry. */
    inForce?: boolean;
    /** An administrator vouches that the fenced clients are gone. */
    forceLift?: boolean;
  };
  /** Until `liftingUntil` one process may be removing the entry, and no other may rely on it. */
  status?: { liftingUntil?: Timestamp };
}

/** What a node's plugin last said of itself. It outlives the Node, whose address may be needed after its deletion. */
export interface CephClient extends KubeObject {
  spec: {
    driver: string;
    node: string;
    bootID: string;
    /** The address from which each Ceph cluster sees the node, by cluster ID. */
    addresses: StringMap;
  };
}

const apiVersion = "csi.stowage/v1";
export const Fences: Kind<Fence> = { apiVersion, kind: "Fence", plural: "fences", namespaced: false };
export const CephClients: Kind<CephClient> = {
  apiVersion,
  kind: "CephClient",
  plural: "cephclients",
  namespaced: false,
};

export interface FenceRequest {
  parameters: StringMap;
  secrets?: StringMap;
}

/** Fencing in the terms of CSI-Addons. */
export interface FenceService {
  fenceClusterNetwork(request: FenceRequest & { cidrs: string[] }): Promise<void>;
  unfenceClusterNetwork(request: FenceRequest & { cidrs: string[] }): Promise<void>;
  listClusterFence(request: FenceRequest): Promise<string[]>;
  getFenceClients(request: FenceRequest): Promise<{ id: string; cidrs: string[] }>;
}

/** A parameter of `unfenceClusterNetwork` that confines it to the record of that name. */
export const FENCE_PARAMETER = "csi.stowage/fence";

export function hostCidr(address: string): string {
  return `${address}/${isIPv6(address) ? 128 : 32}`;
}

export function isOutOfService(node: Node): boolean {
  return node.spec?.taints?.some(({ key }) => key === TaintKey.outOfService) ?? false;
}

export function isAt(client: CephClient, cidr: string): boolean {
  return Object.values(client.spec.addresses).some((address) => hostCidr(address) === cidr);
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
