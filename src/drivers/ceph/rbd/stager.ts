import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { replaceFile } from "../../../files/durable.js";
import { ignoreMissing } from "../../../files/missing.js";
import { DriverError, type VolumeCapability } from "../../../kube/driver.js";
import { invariant } from "../../../kube/errors.js";
import type { StringMap } from "../../../kube/objects.js";
import { deviceBytes, mountAt, unmount } from "../../linux/mounts.js";
import type { Stager, Staging } from "../backend.js";
import { noSuch } from "../locate.js";
import { forgetFormatting, growMounted, mountFileSystem } from "./file-system.js";
import { Images } from "./images.js";
import { KernelMapper } from "./kernel-mapper.js";
import type { Mapper, Mapping } from "./mapper.js";
import { QemuMapper } from "./qemu-mapper.js";

/** ceph-csi calls the kernel's client "rbd", and its own user-space one "rbd-nbd". */
export function mapperName({ mounter }: StringMap): Mapping["mapper"] {
  if (!mounter || mounter === "qemu" || mounter === "rbd-nbd") return "qemu";
  if (mounter === "kernel" || mounter === "rbd") return "kernel";
  throw new DriverError("InvalidArgument", `mounter "${mounter}" is neither qemu nor kernel`);
}

export class RbdStager implements Stager {
  private readonly mappingPath: string;
  private readonly confPath: string;

  constructor(private readonly folder: string) {
    this.mappingPath = join(folder, "mapping.json");
    this.confPath = join(folder, "ceph.conf");
  }

  async stage(staging: Staging): Promise<void> {
    const { session, place, stagingPath, capability, parameters, readonly } = staging;
    invariant(place, "every RBD volume is an image");
    const images = new Images(session);
    const disk = { metadata: images.metadata(place), isBlank: () => images.isBlank(place) };
    if (await this.staged(stagingPath, capability.accessType)) {
      if ((await this.mapping())?.readonly !== readonly) {
        throw new DriverError("AlreadyExists", `volume ${staging.volumeId} is already staged with another access mode`);
      }
      return;
    }
    await this.unstage(stagingPath);
    if (!(await disk.metadata.list())) throw noSuch("image", disk.metadata.path);
    if (capability.accessType === "block" && !readonly) await forgetFormatting(disk.metadata);

    const { cluster, user } = session;
    const mapping: Mapping = {
      version: 1,
      mapper: mapperName(parameters),
      fsid: await session.fsid(),
      pool: place.pool,
      namespace: place.scope ?? cluster.scope,
      image: place.name,
      user: user.id,
      readonly,
      parameters,
    };
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const conf = [
      "[global]",
      `mon_host = ${cluster.monitors.join(",")}`,
      `key = ${user.key}`,
      "keyring = /dev/null",
      "",
    ];
    await writeFile(this.confPath, conf.join("\n"), { mode: 0o600 });
    await replaceFile(this.mappingPath, JSON.stringify(mapping), { durable: false });

    const mapper = this.mapperFor(mapping);
    try {
      const device = await mapper.map();
      if (capability.accessType === "block") return;
      await mkdir(stagingPath, { recursive: true });
      await mountFileSystem({ ...disk, device }, staging);
      await mapper.tieToMount?.(device);
    } catch (error) {
      // The kubelet does not unstage what failed to stage. The first error is the one to tell.
      await this.unstage(stagingPath).catch(() => {});
      throw error;
    }
  }

  async unstage(stagingPath: string): Promise<void> {
    await unmount(stagingPath);
    await (await this.mapper())?.unmap();
    await rm(this.folder, { recursive: true, force: true });
  }

  async staged(stagingPath: string, accessType: VolumeCapability["accessType"]): Promise<string | undefined> {
    const device = await (await this.mapper())?.device();
    if (!device || accessType === "block") return device;
    return (await mountAt(stagingPath))?.source === device ? stagingPath : undefined;
  }

  async grow(mountPath: string | undefined): Promise<bigint> {
    const mapper = await this.mapper();
    const device = await mapper?.device();
    if (!mapper || !device) throw new DriverError("NotFound", "the volume is not staged on this node");
    await mapper.refreshSize(device);
    if (mountPath === undefined || (await growMounted(device, mountPath))) return deviceBytes(device);
    throw new DriverError(
      "FailedPrecondition",
      "this node cannot grow ext4 while it is mounted; it grows when it is next staged",
    );
  }

  private async mapping(): Promise<Mapping | undefined> {
    const text = await readFile(this.mappingPath, "utf8").catch(ignoreMissing);
    return text === undefined ? undefined : JSON.parse(text);
  }

  private async mapper(): Promise<Mapper | undefined> {
    const mapping = await this.mapping();
    return mapping && this.mapperFor(mapping);
  }

  private mapperFor(mapping: Mapping): Mapper {
    return mapping.mapper === "kernel"
      ? new KernelMapper(mapping, this.confPath)
      : new QemuMapper(mapping, this.folder, this.confPath);
  }
}
