export type { VolumePathOptions } from "./embedded/controls.js";
export type { Fault } from "./embedded/faults.js";
export type { ClusterOptions } from "./embedded/options.js";
export { type AnyObject, type EmbeddedCluster, type InNamespace, startCluster } from "./embedded/start-cluster.js";
export type { Duration } from "./kube/duration.js";
export type {
  KubeObject,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StatefulSet,
  StorageClass,
  VolumeAttachment,
  VolumeSnapshot,
  VolumeSnapshotContent,
} from "./kube/objects.js";
export { StatusError } from "./kube/status.js";
