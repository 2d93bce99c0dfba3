import type { Draft, PersistentVolume, PersistentVolumeClaim, Quantity, Toleration } from "../../kube/objects.js";

/* What the planners of `fix move` and `fix restore` hand to the steps. */

export interface CopyWay {
  by: "copy";
  image: string;
  /** Where the old disk is read. If that is not where the new one is written, there are two pods. */
  fromNode: string;
  /** No other pod may mount the claim beside its own, so the whole copy waits until those have stopped. */
  isCold: boolean;
  /** Other nodes write to it, so this one may have stale attributes of its files. */
  isShared: boolean;
  /** What the workload's pod has, and the copier needs too. */
  borrowed: { tolerations?: Toleration[]; imagePullSecrets?: unknown; seLinuxOptions?: unknown };
  /** A quota refuses a pod that has no limits. */
  needsLimits: boolean;
}

/** How the new disk comes by the data. */
export type Way =
  | CopyWay
  | { by: "clone" }
  | { by: "snapshot"; snapshotClass: string }
  | { by: "restore"; snapshot: string }
  /** It is the same disk, under a new volume. */
  | { by: "rewrite"; volume: Draft<PersistentVolume> };

export interface Move {
  /** Names what is made for it, so no other move has it. */
  id: string;
  key: string;
  /** The claim as it is to be. */
  claim: Draft<PersistentVolumeClaim>;
  /** Its volume until now. A claim that is restored may have none. */
  from?: string;
  /** Of the new disk. */
  size: Quantity;
  /** A node that must reach the new disk. */
  node?: string;
  /** The class makes no disks, so the scheduler picks a free one. */
  isStatic?: boolean;
  way: Way;
}

/** Those pods of a StatefulSet that have to be Ready. */
export interface Replicas {
  set: string;
  pods: string[];
}

/** Claims whose pods are stopped together. */
export interface Batch {
  moves: Move[];
  /** Given for one replica of a set. It is evicted, and only while these others are Ready. */
  others?: Replicas;
}
