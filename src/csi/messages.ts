import {
  type CapacityRange,
  type ContentSource,
  type CsiAccessMode,
  DriverError,
  type DriverSnapshot,
  type VolumeCapability,
} from "../kube/driver.js";
import type { StringMap } from "../kube/objects.js";

/* CSI's messages as they are decoded, and their conversions to and from the terms of `Driver`. */

export interface WireCapability {
  block?: object | null;
  mount?: { fsType?: string; mountFlags?: string[] } | null;
  accessMode: { mode: CsiAccessMode | "UNKNOWN" | number } | null;
}

export interface WireRange {
  requiredBytes: string;
  limitBytes: string;
}

export interface WireSource {
  snapshot?: { snapshotId: string } | null;
  volume?: { volumeId: string } | null;
}

export interface WireTopology {
  segments: StringMap;
}

export interface WireSnapshot {
  snapshotId: string;
  sourceVolumeId: string;
  sizeBytes: string;
  creationTime: { seconds: string; nanos: number } | null;
  readyToUse: boolean;
}

/** A field name means the same in every request that has it, so one type describes them all. */
export interface WireRequest {
  name: string;
  volumeId: string;
  snapshotId: string;
  sourceVolumeId: string;
  nodeId: string;
  readonly: boolean;
  stagingTargetPath: string;
  targetPath: string;
  volumePath: string;
  maxEntries: number;
  startingToken: string;
  secrets: StringMap;
  parameters: StringMap;
  mutableParameters: StringMap;
  volumeContext: StringMap;
  publishContext: StringMap;
  capacityRange: WireRange | null;
  volumeCapability: WireCapability | null;
  volumeCapabilities: WireCapability[];
  volumeContentSource: WireSource | null;
  accessibilityRequirements: { requisite: WireTopology[]; preferred: WireTopology[] } | null;
  cidrs: { cidr: string }[];
  pluginRegistered: boolean;
  error: string;
}

/** The value of a field that the specification requires. */
export function required<Field extends keyof WireRequest>(
  request: WireRequest,
  field: Field,
): NonNullable<WireRequest[Field]> {
  const value = request[field];
  if (value && !(Array.isArray(value) && value.length === 0)) return value;
  throw new DriverError("InvalidArgument", `${field} is required`);
}

export function encodeCapability({ accessMode, accessType, fsType, mountFlags }: VolumeCapability): WireCapability {
  const access = accessType === "block" ? { block: {} } : { mount: { fsType, mountFlags } };
  return { ...access, accessMode: { mode: accessMode } };
}

export function decodeCapability({ block, mount, accessMode }: WireCapability): VolumeCapability {
  const mode = accessMode?.mode;
  if (typeof mode !== "string" || mode === "UNKNOWN" || !(block || mount)) {
    throw new DriverError("InvalidArgument", "a volume capability needs an access type and a known access mode");
  }
  if (!mount) return { accessMode: mode, accessType: "block" };
  return { accessMode: mode, accessType: "mount", fsType: mount.fsType || undefined, mountFlags: mount.mountFlags };
}

export function encodeRange({ requiredBytes, limitBytes = 0n }: CapacityRange): WireRange {
  return { requiredBytes: `${requiredBytes}`, limitBytes: `${limitBytes}` };
}

export function decodeRange(range: WireRange | null): CapacityRange {
  const requiredBytes = BigInt(range?.requiredBytes ?? 0);
  const limitBytes = BigInt(range?.limitBytes ?? 0);
  if (requiredBytes < 0n || limitBytes < 0n) throw new DriverError("InvalidArgument", "a capacity cannot be negative");
  if (limitBytes > 0n && limitBytes < requiredBytes) {
    throw new DriverError("OutOfRange", `${requiredBytes} bytes are required, but the limit is ${limitBytes}`);
  }
  return { requiredBytes, limitBytes: limitBytes || undefined };
}

export function encodeSource(source: ContentSource): WireSource {
  return "volumeId" in source ? { volume: source } : { snapshot: source };
}

export function decodeSource({ volume, snapshot }: WireSource): ContentSource {
  if (volume?.volumeId) return { volumeId: volume.volumeId };
  if (snapshot?.snapshotId) return { snapshotId: snapshot.snapshotId };
  throw new DriverError("InvalidArgument", "a content source must name a volume or a snapshot");
}

export function encodeTopologies(topologies: StringMap[] = []): WireTopology[] {
  return topologies.map((segments) => ({ segments }));
}

export function decodeTopologies(topologies: WireTopology[] | undefined): StringMap[] | undefined {
  return topologies?.length ? topologies.map(({ segments }) => segments) : undefined;
}

export function encodeCidrs(cidrs: string[]): WireRequest["cidrs"] {
  return cidrs.map((cidr) => ({ cidr }));
}

export function encodeSnapshot({ sizeBytes, creationTimeMs, ...rest }: DriverSnapshot): WireSnapshot {
  const seconds = Math.floor(creationTimeMs / 1000);
  const nanos = Math.floor(creationTimeMs - seconds * 1000) * 1e6;
  return { ...rest, sizeBytes: `${sizeBytes}`, creationTime: { seconds: `${seconds}`, nanos } };
}

export function decodeSnapshot({ sizeBytes, creationTime, ...rest }: WireSnapshot): DriverSnapshot {
  const creationTimeMs = Number(creationTime?.seconds ?? 0) * 1000 + Math.floor((creationTime?.nanos ?? 0) / 1e6);
  return { ...rest, sizeBytes: BigInt(sizeBytes), creationTimeMs };
}
