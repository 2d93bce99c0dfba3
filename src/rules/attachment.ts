import { createHash } from "node:crypto";
import { isTrue } from "../kube/conditions.js";
import type { CsiAccessMode, DriverCapability, VolumeCapability } from "../kube/driver.js";
import type { AccessMode, CsiDriver, CsiVolumeSource, Node, PersistentVolume } from "../kube/objects.js";
import { csiSourceOf } from "./in-tree.js";
import { isOutOfService } from "./taints.js";
import { volumeModeOf } from "./volume-match.js";

/** How long a volume stays on a node that has stopped answering but never let go of it. */
export const FORCED_DETACH_DELAY_MS = 6 * 60_000;

/** The name under which a node's status lists a disk. Two volumes with one handle share it. */
export function uniqueNameOf({ driver, volumeHandle }: CsiVolumeSource): string {
  return `kubernetes.io/csi/${driver}^${volumeHandle}`;
}

/** The disk behind a name in a node's status. */
export function sourceCalled(uniqueName: string): CsiVolumeSource | undefined {
  const [, driver, volumeHandle] = /^kubernetes\.io\/csi\/([^^]+)\^(.+)$/.exec(uniqueName) ?? [];
  return driver && volumeHandle ? { driver, volumeHandle } : undefined;
}

/** Kubelets look an attachment up under this name. */
export function attachmentNameOf({ driver, volumeHandle }: CsiVolumeSource, nodeName: string): string {
  return `csi-${createHash("sha256").update(`${volumeHandle}${driver}${nodeName}`).digest("hex")}`;
}

/** A driver that has not described itself is taken to need attachment. */
export function needsAttachment(driver: CsiDriver | undefined): boolean {
  return driver?.spec.attachRequired !== false;
}

export function allowsManyNodes(accessModes: readonly AccessMode[]): boolean {
  return accessModes.includes("ReadWriteMany") || accessModes.includes("ReadOnlyMany");
}

export interface NodeDisks {
  /** What the controller has told the node that it may mount. */
  attached: ReadonlySet<string>;
  /** What the node has mounted, or is waiting to. */
  inUse: ReadonlySet<string>;
}

const disksOfNode = new WeakMap<Node, NodeDisks>();

export function disksOn(node: Node): NodeDisks {
  const disks = disksOfNode.get(node) ?? {
    attached: new Set(node.status?.volumesAttached?.map(({ name }) => name)),
    inUse: new Set(node.status?.volumesInUse),
  };
  disksOfNode.set(node, disks);
  return disks;
}

/**
 * Whether a healthy node may have the disk mounted, whatever has become of its attachment. A pod can
 * mount a disk just as it is being detached, and the disk must not then go to another node.
 */
export function mayHaveMounted(node: Node, disk: string): boolean {
  const { attached, inUse } = disksOn(node);
  return attached.has(disk) && inUse.has(disk) && isTrue(node, "Ready") && !isOutOfService(node);
}

/** The CSI access mode that allows all of these. */
export function csiAccessModeOf(
  modes: readonly AccessMode[],
  capabilities: ReadonlySet<DriverCapability>,
): CsiAccessMode {
  const countsWriters = capabilities.has("SINGLE_NODE_MULTI_WRITER");
  if (modes.includes("ReadWriteMany")) return "MULTI_NODE_MULTI_WRITER";
  if (modes.includes("ReadWriteOnce")) return countsWriters ? "SINGLE_NODE_MULTI_WRITER" : "SINGLE_NODE_WRITER";
  if (modes.includes("ReadOnlyMany")) return "MULTI_NODE_READER_ONLY";
  return countsWriters ? "SINGLE_NODE_SINGLE_WRITER" : "SINGLE_NODE_WRITER";
}

export function capabilityOf(volume: PersistentVolume, capabilities: ReadonlySet<DriverCapability>): VolumeCapability {
  const accessMode = csiAccessModeOf(volume.spec.accessModes, capabilities);
  if (volumeModeOf(volume) === "Block") return { accessMode, accessType: "block" };
  return { accessMode, accessType: "mount", fsType: csiSourceOf(volume)?.fsType, mountFlags: volume.spec.mountOptions };
}
