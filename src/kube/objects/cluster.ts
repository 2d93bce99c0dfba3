import type { Condition, KubeObject, ObjectReference, ResourceList, StringMap, Timestamp } from "./meta.js";
import type { TaintEffect } from "./pods.js";

export interface Taint {
  key: string;
  value?: string;
  effect: TaintEffect;
  timeAdded?: Timestamp;
}

export interface Node extends KubeObject {
  spec?: { unschedulable?: boolean; taints?: Taint[]; podCIDR?: string; podCIDRs?: string[] };
  status?: {
    conditions?: Condition[];
    capacity?: ResourceList;
    allocatable?: ResourceList;
    addresses?: { type: string; address: string }[];
    nodeInfo?: { bootID?: string; [fact: string]: unknown };
    volumesAttached?: { name: string; devicePath: string }[];
    volumesInUse?: string[];
  };
}

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: Timestamp;
    renewTime?: Timestamp;
    leaseTransitions?: number;
  };
}

export interface Namespace extends KubeObject {
  spec?: { finalizers?: string[] };
  status?: { phase?: "Active" | "Terminating"; conditions?: Condition[] };
}

export interface ConfigMap extends KubeObject {
  data?: StringMap;
  /** Values are base64. */
  binaryData?: StringMap;
}

export interface Secret extends KubeObject {
  type?: string;
  /** Values are base64. */
  data?: StringMap;
}

export interface ResourceQuota extends KubeObject {
  spec?: {
    hard?: ResourceList;
    scopes?: string[];
    scopeSelector?: { matchExpressions?: { scopeName: string; operator: string; values?: string[] }[] };
  };
  status?: { hard?: ResourceList; used?: ResourceList };
}

export interface Event extends KubeObject {
  involvedObject: ObjectReference;
  type?: "Normal" | "Warning";
  reason?: string;
  message?: string;
  source?: { component?: string; host?: string };
  reportingComponent?: string;
  reportingInstance?: string;
  firstTimestamp?: Timestamp | null;
  lastTimestamp?: Timestamp | null;
  count?: number;
}
