import type { KubeObject, ObjectReference, Quantity, StringMap, Timestamp } from "./meta.js";
import type { TimedError, VolumeMode } from "./storage.js";

export type DeletionPolicy = "Delete" | "Retain";

export interface VolumeSnapshotClass extends KubeObject {
  driver: string;
  deletionPolicy: DeletionPolicy;
  parameters?: StringMap;
}

export interface VolumeSnapshot extends KubeObject {
  spec: {
    source: { persistentVolumeClaimName?: string; volumeSnapshotContentName?: string };
    volumeSnapshotClassName?: string;
  };
  status?: {
    boundVolumeSnapshotContentName?: string;
    creationTime?: Timestamp;
    readyToUse?: boolean;
    restoreSize?: Quantity;
    error?: TimedError;
  };
}

export interface VolumeSnapshotContent extends KubeObject {
  spec: {
    driver: string;
    deletionPolicy: DeletionPolicy;
    source: { volumeHandle?: string; snapshotHandle?: string };
    sourceVolumeMode?: VolumeMode;
    volumeSnapshotClassName?: string;
    volumeSnapshotRef: ObjectReference;
  };
  status?: {
    snapshotHandle?: string;
    /** Nanoseconds since 1970. */
    creationTime?: number;
    readyToUse?: boolean;
    restoreSize?: number;
    error?: TimedError;
  };
}

export interface ReferenceGrant extends KubeObject {
  spec: {
    from: { group: string; kind: string; namespace: string }[];
    to: { group: string; kind: string; name?: string }[];
  };
}
