import type {
  Condition,
  KubeObject,
  LabelSelector,
  NodeSelector,
  ObjectMeta,
  ObjectReference,
  Quantity,
  ResourceList,
  StringMap,
  Timestamp,
} from "./meta.js";

export type AccessMode = "ReadWriteOnce" | "ReadOnlyMany" | "ReadWriteMany" | "ReadWriteOncePod";
export type VolumeMode = "Filesystem" | "Block";
export type ReclaimPolicy = "Retain" | "Delete" | "Recycle";
export type VolumePhase = "Pending" | "Available" | "Bound" | "Released" | "Failed";
export type ClaimPhase = "Pending" | "Bound" | "Lost";

export interface SecretReference {
  name: string;
  namespace: string;
}

export interface CsiVolumeSource {
  driver: string;
  volumeHandle: string;
  fsType?: string;
  readOnly?: boolean;
  volumeAttributes?: StringMap;
  controllerPublishSecretRef?: SecretReference;
  controllerExpandSecretRef?: SecretReference;
  nodeStageSecretRef?: SecretReference;
  nodePublishSecretRef?: SecretReference;
  nodeExpandSecretRef?: SecretReference;
}

export interface PersistentVolumeSpec {
  capacity: { storage: Quantity };
  accessModes: AccessMode[];
  volumeMode?: VolumeMode;
  persistentVolumeReclaimPolicy: ReclaimPolicy;
  storageClassName?: string;
  volumeAttributesClassName?: string;
  mountOptions?: string[];
  claimRef?: ObjectReference;
  nodeAffinity?: { required?: NodeSelector };
  csi?: CsiVolumeSource;
  hostPath?: { path: string; type?: string };
  local?: { path: string; fsType?: string };
  nfs?: { server: string; path: string; readOnly?: boolean };
  awsElasticBlockStore?: { volumeID: string; partition?: number; fsType?: string; readOnly?: boolean };
  gcePersistentDisk?: { pdName: string; fsType?: string; readOnly?: boolean };
  azureDisk?: { diskName: string; diskURI: string; cachingMode?: string; fsType?: string; readOnly?: boolean };
  azureFile?: { secretName: string; shareName: string; readOnly?: boolean };
  cinder?: { volumeID: string; fsType?: string; readOnly?: boolean };
  vsphereVolume?: { volumePath: string; fsType?: string };
  rbd?: { pool?: string; image: string };
  portworxVolume?: { volumeID: string; fsType?: string; readOnly?: boolean };
}

export interface PersistentVolume extends KubeObject {
  spec: PersistentVolumeSpec;
  status?: { phase?: VolumePhase; message?: string; reason?: string; lastPhaseTransitionTime?: Timestamp };
}

export interface DataSource {
  apiGroup?: string | null;
  kind: string;
  name: string;
  namespace?: string;
}

export interface ClaimSpec {
  accessModes: AccessMode[];
  resources: { requests: { storage: Quantity }; limits?: ResourceList };
  volumeMode?: VolumeMode;
  storageClassName?: string;
  volumeAttributesClassName?: string;
  volumeName?: string;
  selector?: LabelSelector;
  dataSource?: DataSource;
  dataSourceRef?: DataSource;
}

export type ResizeStatus =
  | "ControllerResizeInProgress"
  | "ControllerResizeInfeasible"
  | "NodeResizePending"
  | "NodeResizeInProgress"
  | "NodeResizeInfeasible";

export interface ClaimStatus {
  phase?: ClaimPhase;
  accessModes?: AccessMode[];
  capacity?: { storage?: Quantity };
  allocatedResources?: { storage?: Quantity };
  allocatedResourceStatuses?: { storage?: ResizeStatus };
  currentVolumeAttributesClassName?: string;
  modifyVolumeStatus?: { targetVolumeAttributesClassName?: string; status: "Pending" | "InProgress" | "Infeasible" };
  conditions?: Condition[];
}

export interface PersistentVolumeClaim extends KubeObject {
  spec: ClaimSpec;
  status?: ClaimStatus;
}

export interface ClaimTemplate {
  metadata?: Partial<ObjectMeta>;
  spec: ClaimSpec;
}

export interface TopologyTerm {
  matchLabelExpressions?: { key: string; values: string[] }[];
}

export interface StorageClass extends KubeObject {
  provisioner: string;
  parameters?: StringMap;
  reclaimPolicy?: ReclaimPolicy;
  mountOptions?: string[];
  allowVolumeExpansion?: boolean;
  volumeBindingMode?: "Immediate" | "WaitForFirstConsumer";
  allowedTopologies?: TopologyTerm[];
}

export interface VolumeAttributesClass extends KubeObject {
  driverName: string;
  parameters?: StringMap;
}

export interface TimedError {
  time?: Timestamp;
  message?: string;
}

export interface VolumeAttachment extends KubeObject {
  spec: { attacher: string; nodeName: string; source: { persistentVolumeName?: string } };
  status?: { attached: boolean; attachmentMetadata?: StringMap; attachError?: TimedError; detachError?: TimedError };
}

export interface CsiDriver extends KubeObject {
  spec: { attachRequired?: boolean; podInfoOnMount?: boolean; volumeLifecycleModes?: string[] };
}

export interface CsiNodeDriver {
  name: string;
  nodeID: string;
  topologyKeys?: string[] | null;
  allocatable?: { count?: number };
}

export interface CsiNode extends KubeObject {
  spec: { drivers?: CsiNodeDriver[] | null };
}
