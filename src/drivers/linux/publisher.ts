import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { DriverError, type NodePublishRequest } from "../../kube/driver.js";
import { isPerMountFlag, isReadOnly, mount, mountAt, removeMount, splitOptions } from "./mounts.js";

/** Shows folders and devices to pods through bind mounts. */
export class Publisher {
  /** The volume at each path that must be its only one. The kubelet checks this too, so a restart may forget it. */
  private readonly soleWriters = new Map<string, string>();

  async publish(source: string, request: NodePublishRequest): Promise<void> {
    const { volumeId, targetPath, capability } = request;
    const [taken] = [...this.soleWriters].find(([path, id]) => id === volumeId && path !== targetPath) ?? [];
    if (taken)
      throw new DriverError("FailedPrecondition", `volume ${volumeId} allows one writer, and is published at ${taken}`);
    if (capability.accessMode === "SINGLE_NODE_SINGLE_WRITER") this.soleWriters.set(targetPath, volumeId);

    const readonly = request.readonly || isReadOnly(capability);
    const existing = await mountAt(targetPath);
    if (existing?.readonly === readonly) return;
    if (existing?.readonly) throw new DriverError("AlreadyExists", `${targetPath} is already published read-only`);
    // A read-only bind mount takes two steps, and the driver may have ended between them.
    if (existing) await removeMount(targetPath);

    const isFolder = capability.accessType === "mount";
    await mkdir(isFolder ? targetPath : dirname(targetPath), { recursive: true, mode: 0o750 });
    if (!isFolder) await writeFile(targetPath, "", { flag: "a", mode: 0o660 });
    const flags = splitOptions(...(capability.mountFlags ?? [])).filter(isPerMountFlag);
    await mount(source, targetPath, ["bind", ...flags, ...(readonly ? ["ro"] : [])]);
  }

  async unpublish(targetPath: string): Promise<void> {
    await removeMount(targetPath);
    this.soleWriters.delete(targetPath);
  }
}
