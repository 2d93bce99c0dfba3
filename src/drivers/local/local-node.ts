import {
  DriverError,
  type NodeExpandRequest,
  type NodeInfo,
  type NodePublishRequest,
  type NodeService,
  type NodeStageRequest,
  type NodeVolumeRequest,
  type UseVolumeRequest,
  type VolumeUsage,
} from "../../kube/driver.js";
import type { Disk, Disks, Mounter } from "./disks.js";
import { requireDisk } from "./local-driver.js";

/** The node side of the local driver. */
export class LocalNode implements NodeService {
  constructor(
    private readonly disks: Disks,
    private readonly mounter: Mounter,
    private readonly info: NodeInfo,
  ) {}

  async nodeGetInfo(): Promise<NodeInfo> {
    return this.info;
  }

  async nodeStageVolume(request: NodeStageRequest): Promise<void> {
    await this.usableDisk(request);
  }

  // A folder is ready to use as it is, so staging leaves nothing to undo.
  async nodeUnstageVolume(): Promise<void> {}

  async nodePublishVolume(request: NodePublishRequest): Promise<void> {
    const { id } = await this.usableDisk(request);
    await this.mounter.mount(this.disks.contentPath(id), request);
  }

  nodeUnpublishVolume({ targetPath }: { targetPath: string }): Promise<void> {
    return this.mounter.unmount(targetPath);
  }

  async nodeExpandVolume(request: NodeExpandRequest): Promise<{ capacityBytes: bigint }> {
    const disk = await this.mountedDisk(request);
    if (disk.usableBytes !== disk.capacityBytes) await this.disks.resize({ ...disk, usableBytes: disk.capacityBytes });
    return { capacityBytes: disk.capacityBytes };
  }

  async nodeGetVolumeStats(request: NodeVolumeRequest): Promise<VolumeUsage[]> {
    const { id, usableBytes: total } = await this.mountedDisk(request);
    const used = await this.disks.usedBytes(id);
    return [{ unit: "BYTES", total, used, available: used < total ? total - used : 0n }];
  }

  private async usableDisk({ volumeId, capability }: UseVolumeRequest): Promise<Disk> {
    const disk = await requireDisk(this.disks, "volumes", volumeId);
    if (disk.accessType !== capability.accessType)
      throw new DriverError("InvalidArgument", `volume ${volumeId} has the other volume mode`);
    return disk;
  }

  private async mountedDisk({ volumeId, volumePath }: NodeVolumeRequest): Promise<Disk> {
    const disk = await requireDisk(this.disks, "volumes", volumeId);
    if (!(await this.mounter.isMounted(volumePath)))
      throw new DriverError("NotFound", `nothing is mounted at ${volumePath}`);
    return disk;
  }
}
