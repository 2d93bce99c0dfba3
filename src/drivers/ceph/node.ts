import { join } from "node:path";
import type * as csi from "../../kube/driver.js";
import { DriverError } from "../../kube/driver.js";
import { deviceBytes, fileSystemUsage, isReadOnly, mountAt, splitOptions } from "../linux/mounts.js";
import { run } from "../linux/programs.js";
import { Publisher } from "../linux/publisher.js";
import type { Access } from "./access.js";
import type { Backend, Stager } from "./backend.js";
import type { Presence } from "./fencing/presence.js";
import { locate } from "./locate.js";
import { connectionSettings, requireSupported } from "./options.js";
import { digestOf } from "./place.js";

export interface CephNodeOptions {
  nodeId: string;
  stateFolder: string;
  nodeCgroups: string | undefined;
  backend: Backend;
  access: Access;
  /** Absent when fencing is off. */
  presence: Presence | undefined;
}

/** The node service of both drivers. It keeps nothing in memory, so it can be restarted under its mounts. */
export class CephNode implements csi.NodeService {
  private readonly publisher = new Publisher();

  constructor(private readonly options: CephNodeOptions) {}

  async nodeGetInfo(): Promise<csi.NodeInfo> {
    return { nodeId: this.options.nodeId };
  }

  async nodeStageVolume(request: csi.NodeStageRequest): Promise<void> {
    const { backend, access, presence, nodeCgroups } = this.options;
    const { volumeId, capability, stagingPath } = request;
    const objection = backend.objectionTo(capability);
    if (objection) throw new DriverError("InvalidArgument", objection);
    const { cluster, place, parameters } = await locate(backend, access, volumeId, request.volumeContext);
    requireSupported(cluster, parameters);
    const flags = splitOptions(...(capability.mountFlags ?? []));
    const settings = connectionSettings([...backend.kernelOptions(parameters), ...flags]);
    const session = (await access.open(cluster.clusterID, "nodeStage", request.secrets)).with(settings);
    const stager = this.stagerOf(volumeId);
    const hasClient = (await stager.staged(stagingPath, capability.accessType)) !== undefined;
    // No client may exist that a fence could not find.
    const record = await presence?.recordOn(place && backend.storage(session).metadata(place), session, hasClient);
    const readonly = isReadOnly(capability);
    await stager.stage({ ...request, session, place, parameters, flags, readonly, record, nodeCgroups });
  }

  nodeUnstageVolume({ volumeId, stagingPath }: { volumeId: string; stagingPath: string }): Promise<void> {
    return this.stagerOf(volumeId).unstage(stagingPath);
  }

  async nodePublishVolume(request: csi.NodePublishRequest): Promise<void> {
    const { volumeId, stagingPath, capability } = request;
    if (!stagingPath) throw new DriverError("FailedPrecondition", "stagingTargetPath is required");
    const source = await this.stagerOf(volumeId).staged(stagingPath, capability.accessType);
    if (source) return this.publisher.publish(source, request);
    throw new DriverError(
      "FailedPrecondition",
      `volume ${volumeId} is not staged, or its Ceph client has ended; move its pods off this node`,
    );
  }

  nodeUnpublishVolume({ targetPath }: { targetPath: string }): Promise<void> {
    return this.publisher.unpublish(targetPath);
  }

  async nodeExpandVolume(request: csi.NodeExpandRequest): Promise<{ capacityBytes?: bigint }> {
    const { volumeId, volumePath, stagingPath, requiredBytes } = request;
    // The kubelet names a block volume by a link of its own, which is no mount.
    const isBlock = request.capability?.accessType === "block" || (await this.isDevice(request));
    const capacityBytes = await this.stagerOf(volumeId).grow?.(isBlock ? undefined : (stagingPath ?? volumePath));
    if (capacityBytes !== undefined && capacityBytes < requiredBytes) {
      throw new DriverError(
        "Unavailable",
        `volume ${volumeId} has only ${capacityBytes} of ${requiredBytes} bytes so far`,
      );
    }
    return { capacityBytes };
  }

  async nodeGetVolumeStats(request: csi.NodeVolumeRequest): Promise<csi.VolumeUsage[]> {
    if (await this.isDevice(request)) return [{ unit: "BYTES", total: await deviceBytes(request.volumePath) }];
    return fileSystemUsage(request.volumePath);
  }

  private async isDevice({ volumeId, volumePath }: csi.NodeVolumeRequest): Promise<boolean> {
    if (!(await mountAt(volumePath)))
      throw new DriverError("NotFound", `volume ${volumeId} is not mounted at ${volumePath}`);
    return (await run("stat", ["--format=%F", "--", volumePath], { timeoutMs: 20_000 })).startsWith("block");
  }

  private stagerOf(volumeId: string): Stager {
    return this.options.backend.stager(join(this.options.stateFolder, digestOf(volumeId)));
  }
}
