import { DriverError } from "../../../kube/driver.js";
import { mount, mountAt, unmount } from "../../linux/mounts.js";
import { exitedWith, ProgramError, run, tolerate, UNHURRIED } from "../../linux/programs.js";
import type { Metadata, Staging } from "../backend.js";

export const FILE_SYSTEMS = ["ext4", "xfs"];

export interface Disk {
  device: string;
  metadata: Metadata;
  isBlank(): Promise<boolean>;
}

/** Stands from the proof that an image is blank until its formatting ends, so that a torn one can be redone. */
const FORMATTING_KEY = ".rbd.csi.stowage/formatting";
const BLKID_FOUND_NOTHING = 2;
const FSCK_MENDED = [1, 2];
const MKFS: Record<string, { force: string; defaults: string[] }> = {
  ext4: { force: "-F", defaults: ["-m0", "-Enodiscard,lazy_itable_init=1,lazy_journal_init=1"] },
  xfs: { force: "-f", defaults: ["-K"] },
};

async function contentsOf(device: string): Promise<string | undefined> {
  const found = await run("blkid", ["--probe", "--output=export", device]).catch(tolerate(BLKID_FOUND_NOTHING));
  return found?.match(/^TYPE=(.+)$/m)?.[1] ?? (found?.includes("PTTYPE=") ? "a partition table" : undefined);
}

/** mkfs.ext4 writes its signature last, but mkfs.xfs writes it first, with a flag that it clears at the end. */
async function isTorn(device: string, contents: string | undefined): Promise<boolean> {
  if (contents !== "xfs") return contents === undefined;
  return (await run("xfs_db", ["-F", "-r", "-c", "sb 0", "-c", "print inprogress", device])).includes("inprogress = 1");
}

/** Once a pod can write to the raw device, an earlier proof that it was blank is void. */
export function forgetFormatting(metadata: Metadata): Promise<void> {
  return metadata.remove(FORMATTING_KEY);
}

/** Gives the type of the disk's file system, making one only if there is provably nothing to lose. */
async function ensureFormatted(disk: Disk, { capability, parameters, readonly, session }: Staging): Promise<string> {
  const { device, metadata } = disk;
  const refuse = (why: string): DriverError => new DriverError("FailedPrecondition", `image ${metadata.path} ${why}`);
  let contents = await contentsOf(device);
  const mark = (await metadata.list())?.[FORMATTING_KEY];
  const ownMark = `${await session.fsid()}/${metadata.path}`;
  const interrupted = mark === ownMark && (await isTorn(device, contents));
  const needsFormat = interrupted || contents === undefined;
  if (needsFormat) {
    if (readonly) throw refuse("has no file system, and is read-only");
    if (!interrupted && !(await disk.isBlank()))
      throw refuse("holds data but no known file system, so it will not be formatted");
    await metadata.set(FORMATTING_KEY, ownMark);
    contents = capability.fsType ?? "ext4";
    const { force = "", defaults = [] } = MKFS[contents] ?? {};
    await run(`mkfs.${contents}`, [force, ...(parameters.mkfsOptions?.match(/\S+/g) ?? defaults), device], UNHURRIED);
  }
  if (needsFormat || mark !== undefined) await forgetFormatting(metadata);
  if (contents && FILE_SYSTEMS.includes(contents) && contents === (capability.fsType ?? contents)) return contents;
  throw refuse(`holds ${contents}, not ${capability.fsType ?? FILE_SYSTEMS.join(" or ")}`);
}

/** False if the kernel does not let this ext4 grow while it is mounted. */
export async function growMounted(device: string, mountPath: string): Promise<boolean> {
  if ((await mountAt(mountPath))?.type === "xfs") {
    await run("xfs_growfs", ["-d", mountPath], UNHURRIED);
    return true;
  }
  try {
    await run("resize2fs", [device], UNHURRIED);
    return true;
  } catch (error) {
    if (error instanceof ProgramError && /Permission denied|not permitted|not support/i.test(error.stderr))
      return false;
    throw error;
  }
}

/** Mounts the disk at the staging path, with a file system that fills it. */
export async function mountFileSystem(disk: Disk, staging: Staging): Promise<void> {
  const { device } = disk;
  const { stagingPath, readonly } = staging;
  const type = await ensureFormatted(disk, staging);
  // A clone has the UUID of its source, which xfs would refuse on the same node.
  const flags = [...staging.flags, ...(type === "xfs" ? ["nouuid"] : []), ...(readonly ? ["ro"] : [])];
  const check = (...options: string[]): Promise<unknown> =>
    run("e2fsck", ["-p", ...options, device], UNHURRIED).catch((error) => {
      if (!exitedWith(error, ...FSCK_MENDED)) throw error;
    });
  if (type === "ext4" && !readonly) await check();
  await mount(device, stagingPath, flags, type);
  if (readonly || (await growMounted(device, stagingPath))) return;
  await unmount(stagingPath);
  await check("-f");
  await run("resize2fs", [device], UNHURRIED);
  await mount(device, stagingPath, flags, type);
}
