import type { NodeSelector, StringMap } from "./objects.js";

/* A storage driver in the terms of the CSI specification. Every call is idempotent. */

export type CsiAccessMode =
  | "SINGLE_NODE_WRITER"
  | "SINGLE_NODE_READER_ONLY"
  | "SINGLE_NODE_SINGLE_WRITER"
  | "SINGLE_NODE_MULTI_WRITER"
  | "MULTI_NODE_READER_ONLY"
  | "MULTI_NODE_SINGLE_WRITER"
  | "MULTI_NODE_MULTI_WRITER";

export interface VolumeCapability {
  accessMode: CsiAccessMode;
  accessType: "mount" | "block";
  fsType?: string;
  mountFlags?: string[];
}

/** Topology segments, such as a zone. */
export type Topology = StringMap;
export type ContentSource = { volumeId: string } | { snapshotId: string };

interface WithSecrets {
  secrets?: StringMap;
}

export interface VolumeRequest extends WithSecrets {
  volumeId: string;
}

export interface SnapshotRequest extends WithSecrets {
  snapshotId: string;
}

export interface CapacityRange {
  /** Zero leaves the size to the driver. */
  requiredBytes: bigint;
  limitBytes?: bigint;
}

export interface CreateVolumeRequest extends WithSecrets, CapacityRange {
  name: string;
  capabilities: VolumeCapability[];
  parameters: StringMap;
  /** Those of the claim's VolumeAttributesClass. */
  mutableParameters?: StringMap;
  source?: ContentSource;
  requisiteTopology?: Topology[];
  preferredTopology?: Topology[];
}

export interface CreatedVolume {
  volumeId: string;
  capacityBytes: bigint;
  volumeContext?: StringMap;
  accessibleTopology?: Topology[];
}

export interface ValidateVolumeRequest extends VolumeRequest {
  capabilities: VolumeCapability[];
  volumeContext?: StringMap;
}

export interface UseVolumeRequest extends VolumeRequest {
  capability: VolumeCapability;
  volumeContext?: StringMap;
}

export interface ControllerPublishRequest extends UseVolumeRequest {
  nodeId: string;
  readonly: boolean;
}

export interface ControllerUnpublishRequest extends VolumeRequest {
  /** Absent means every node. */
  nodeId?: string;
}

export interface ControllerExpandRequest extends VolumeRequest, CapacityRange {
  capability?: VolumeCapability;
}

export interface CreateSnapshotRequest extends WithSecrets {
  name: string;
  sourceVolumeId: string;
  parameters: StringMap;
}

export interface DriverSnapshot {
  snapshotId: string;
  sourceVolumeId: string;
  sizeBytes: bigint;
  creationTimeMs: number;
  readyToUse: boolean;
}

export interface ListSnapshotsRequest extends WithSecrets {
  snapshotId?: string;
  sourceVolumeId?: string;
}

export interface NodeStageRequest extends UseVolumeRequest {
  stagingPath: string;
  publishContext?: StringMap;
}

export interface NodePublishRequest extends UseVolumeRequest {
  stagingPath?: string;
  targetPath: string;
  readonly: boolean;
  publishContext?: StringMap;
}

export interface NodeVolumeRequest extends VolumeRequest {
  volumePath: string;
  stagingPath?: string;
}

export interface NodeExpandRequest extends NodeVolumeRequest, CapacityRange {
  capability?: VolumeCapability;
}

export interface VolumeUsage {
  unit: "BYTES" | "INODES";
  total: bigint;
  used?: bigint;
  available?: bigint;
}

export interface NodeInfo {
  nodeId: string;
  maxVolumes?: number;
  topology?: Topology;
}

export interface ControllerService {
  createVolume(request: CreateVolumeRequest): Promise<CreatedVolume>;
  deleteVolume(request: VolumeRequest): Promise<void>;
  validateVolumeCapabilities(request: ValidateVolumeRequest): Promise<{ confirmed: boolean; message?: string }>;
  controllerPublishVolume(request: ControllerPublishRequest): Promise<{ publishContext?: StringMap }>;
  controllerUnpublishVolume(request: ControllerUnpublishRequest): Promise<void>;
  controllerExpandVolume(
    request: ControllerExpandRequest,
  ): Promise<{ capacityBytes: bigint; nodeExpansionRequired: boolean }>;
  /** Only of a driver with MODIFY_VOLUME. */
  controllerModifyVolume?(request: VolumeRequest & { mutableParameters: StringMap }): Promise<void>;
  createSnapshot(request: CreateSnapshotRequest): Promise<DriverSnapshot>;
  deleteSnapshot(request: SnapshotRequest): Promise<void>;
  listSnapshots(request: ListSnapshotsRequest): Promise<DriverSnapshot[]>;
}

export interface NodeService {
  nodeGetInfo(): Promise<NodeInfo>;
  nodeStageVolume(request: NodeStageRequest): Promise<void>;
  nodeUnstageVolume(request: { volumeId: string; stagingPath: string }): Promise<void>;
  nodePublishVolume(request: NodePublishRequest): Promise<void>;
  nodeUnpublishVolume(request: { volumeId: string; targetPath: string }): Promise<void>;
  nodeExpandVolume(request: NodeExpandRequest): Promise<{ capacityBytes?: bigint }>;
  nodeGetVolumeStats(request: NodeVolumeRequest): Promise<VolumeUsage[]>;
}

/** The capabilities of the specification that change what a caller does, under its names. */
export type DriverCapability =
  | "CREATE_DELETE_VOLUME"
  | "PUBLISH_UNPUBLISH_VOLUME"
  | "CREATE_DELETE_SNAPSHOT"
  | "LIST_SNAPSHOTS"
  | "CLONE_VOLUME"
  | "EXPAND_VOLUME"
  | "MODIFY_VOLUME"
  | "SINGLE_NODE_MULTI_WRITER"
  | "VOLUME_ACCESSIBILITY_CONSTRAINTS";

export interface Driver extends ControllerService {
  readonly name: string;
  readonly capabilities: ReadonlySet<DriverCapability>;
  /** True for a driver that only plays a provisioner. It needs no Secret, and its volumes need not be CSI ones. */
  readonly isStandIn?: boolean;
}

/** Finds the driver of that name, if this process serves it. */
export type Drivers = (name: string) => Driver | undefined;

/** gRPC's status codes, each at the index of its number. */
export const DRIVER_CODES = [
  "OK",
  "Canceled",
  "Unknown",
  "InvalidArgument",
  "DeadlineExceeded",
  "NotFound",
  "AlreadyExists",
  "PermissionDenied",
  "ResourceExhausted",
  "FailedPrecondition",
  "Aborted",
  "OutOfRange",
  "Unimplemented",
  "Internal",
  "Unavailable",
  "DataLoss",
  "Unauthenticated",
] as const;

export type DriverCode = (typeof DRIVER_CODES)[number];

/** A failed driver call. The message has the form that users know from Kubernetes' events. */
export class DriverError extends Error {
  constructor(
    readonly code: DriverCode,
    readonly description: string,
  ) {
    super(`rpc error: code = ${code} desc = ${description}`);
    this.name = "DriverError";
  }
}

export function hasDriverCode(error: unknown, ...codes: DriverCode[]): error is DriverError {
  return error instanceof DriverError && codes.includes(error.code);
}

/** Whether the call is known to have failed, rather than perhaps still running or done unseen. */
export function isFinalFailure(error: unknown): boolean {
  return (
    error instanceof DriverError &&
    !hasDriverCode(error, "Canceled", "DeadlineExceeded", "Unavailable", "ResourceExhausted", "Aborted")
  );
}

/** Whether no earlier call can have succeeded either: an idempotent driver would have answered with what it made then. */
export function provesNothingWasMade(error: unknown): boolean {
  return hasDriverCode(error, "InvalidArgument", "OutOfRange", "NotFound", "AlreadyExists", "Unimplemented");
}

/** The refusal of a second attachment. The specification asks that it name the first node. */
export function attachedElsewhere(volumeId: string, nodeId: string): DriverError {
  return new DriverError("FailedPrecondition", `volume ${volumeId} is for one node, and node ${nodeId} has it`);
}

/** The node that `attachedElsewhere` names. */
export function nodeHoldingDisk(error: unknown): string | undefined {
  if (!hasDriverCode(error, "FailedPrecondition")) return undefined;
  return /is for one node, and node (\S+) has it$/.exec(error.description)?.[1];
}

/** A volume that is a path on a node or a file server, and has no driver of its own. */
export type PathVolume = { path: string; server?: string; nodes?: NodeSelector };

/** Reclaims path volumes, as Kubernetes' controller manager does itself. */
export interface PathReclaimer {
  deletePath(volume: PathVolume): Promise<void>;
  /** Empties it, for the Recycle policy. */
  scrubPath(volume: PathVolume): Promise<void>;
}
