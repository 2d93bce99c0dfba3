import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DriverError } from "../../../kube/driver.js";
import { invariant } from "../../../kube/errors.js";
import type { StringMap } from "../../../kube/objects.js";
import { Daemon } from "../../linux/daemon.js";
import { isPerMountFlag, mount, mountAt, splitOptions, unmount } from "../../linux/mounts.js";
import type { Stager, Staging } from "../backend.js";
import { isStatic } from "../locate.js";
import { Subvolumes } from "./subvolumes.js";

/** A client that is killed leaves a session for which the next writer must wait. Only a fenced one needs killing. */
const FAREWELL_MS = 10_000;

export function usesKernel({ mounter }: StringMap): boolean {
  if (!mounter || mounter === "fuse" || mounter === "kernel") return mounter === "kernel";
  throw new DriverError("InvalidArgument", `mounter "${mounter}" is neither fuse nor kernel`);
}

export class CephfsStager implements Stager {
  private readonly daemon: Daemon;

  constructor(private readonly folder: string) {
    this.daemon = new Daemon("ceph-fuse", folder);
  }

  async stage(staging: Staging): Promise<void> {
    const { session, place, parameters, stagingPath, readonly } = staging;
    if (await this.staged(stagingPath)) return;
    await this.unstage(stagingPath);
    const fileSystem = place?.pool ?? parameters.fsName;
    const root =
      isStatic(parameters) && parameters.rootPath
        ? parameters.rootPath
        : place && (await new Subvolumes(session).path(place));
    invariant(fileSystem && root, "a volume is a subvolume, or names its file system and path");
    await mkdir(stagingPath, { recursive: true });
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const flags = [...staging.flags, ...(readonly ? ["ro"] : [])];

    if (usesKernel(parameters)) {
      const keyPath = join(this.folder, "key");
      await writeFile(keyPath, session.user.key, { mode: 0o600 });
      const identity = [`name=${session.user.id}`, `secretfile=${keyPath}`, `mds_namespace=${fileSystem}`];
      const options = [...identity, ...splitOptions(parameters.kernelMountOptions), ...flags];
      await mount(`${session.cluster.monitors.join(",")}:${root}`, stagingPath, options, "ceph").finally(() =>
        rm(keyPath),
      );
      return;
    }
    // FUSE lacks some flags of a single mount, which are set when the volume is published.
    const options = [
      ...splitOptions(parameters.fuseMountOptions),
      ...flags.filter((flag) => flag === "ro" || !isPerMountFlag(flag)),
    ];
    const args = [
      "-f",
      `--client-fs=${fileSystem}`,
      `--client-mountpoint=${root}`,
      `--admin-socket=${join(this.folder, "asok")}`,
      "--log-file=",
      ...(options.length > 0 ? ["-o", options.join(",")] : []),
      stagingPath,
    ];
    await this.daemon.start(args, async () => (await mountAt(stagingPath)) !== undefined, session.environment);
  }

  async unstage(stagingPath: string): Promise<void> {
    await unmount(stagingPath);
    await this.daemon.stop(FAREWELL_MS);
    await rm(this.folder, { recursive: true, force: true });
  }

  async staged(stagingPath: string): Promise<string | undefined> {
    const type = (await mountAt(stagingPath))?.type;
    return type === "ceph" || (type !== undefined && (await this.daemon.isRunning())) ? stagingPath : undefined;
  }
}
