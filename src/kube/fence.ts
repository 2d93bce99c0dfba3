import type { Kind } from "./kinds.js";
import type { KubeObject, SecretReference, StringMap, Timestamp } from "./objects.js";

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
    /** Likewise, where its clients can have more than one. */
    otherAddresses?: Record<string, string[]>;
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
