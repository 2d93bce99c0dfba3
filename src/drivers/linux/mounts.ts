import { mkdir, readFile, realpath, rmdir, unlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { VolumeUsage } from "../../kube/driver.js";
import { hasCode } from "../../kube/errors.js";
import { run } from "./programs.js";

/* A mount whose server is unreachable blocks whoever touches it, so only child processes ever do. */

export interface Mount {
  type: string;
  source: string;
  readonly: boolean;
}

const PER_MOUNT_FLAG = /^(ro|rw|(no)?(dev|exec|suid|atime|diratime|relatime|strictatime))$/;

/** Whether the kernel applies the flag to one mount, whatever the file system. */
export function isPerMountFlag(flag: string): boolean {
  return PER_MOUNT_FLAG.test(flag);
}

export function ignoreMissing(error: unknown): undefined {
  if (hasCode(error, "ENOENT")) return undefined;
  throw error;
}

/** The topmost mount at exactly this path. */
export async function mountAt(path: string): Promise<Mount | undefined> {
  const parent = await realpath(dirname(path)).catch(ignoreMissing);
  if (parent === undefined) return undefined;
  const escaped = join(parent, basename(path)).replace(
    /[ \t\n\\]/g,
    (c) => `\\${c.charCodeAt(0).toString(8).padStart(3, "0")}`,
  );
  const lines = (await readFile("/proc/self/mountinfo", "utf8")).split("\n").map((line) => line.split(" "));
  const fields = lines.findLast((line) => line[4] === escaped);
  if (!fields) return undefined;
  const [type = "", source = ""] = fields.slice(fields.indexOf("-") + 1);
  return { type, source, readonly: fields[5]?.split(",").includes("ro") ?? false };
}

export async function mount(source: string, target: string, flags: string[], type?: string): Promise<void> {
  const options = flags.length > 0 ? ["-o", flags.join(",")] : [];
  await run("mount", [...(type ? ["-t", type] : []), ...options, "--source", source, "--target", target]);
}

/** Shows a folder, or a device, at `target` too, making the target if need be. */
export async function bindMount(
  source: string,
  target: string,
  what: "folder" | "device",
  flags: string[],
): Promise<void> {
  await mkdir(what === "folder" ? target : dirname(target), { recursive: true, mode: 0o750 });
  if (what === "device") await writeFile(target, "", { flag: "a", mode: 0o660 });
  await mount(source, target, ["bind", ...flags.filter(isPerMountFlag)]);
}

export async function unmount(path: string): Promise<void> {
  while (await mountAt(path)) await run("umount", [path]);
}

/** Unmounts, and removes the bare mount point. It never removes anything inside one. */
export async function removeMount(path: string): Promise<void> {
  await unmount(path);
  await rmdir(path).catch((error) => (hasCode(error, "ENOTDIR") ? unlink(path) : ignoreMissing(error)));
}

export async function deviceBytes(device: string): Promise<bigint> {
  return BigInt((await run("blockdev", ["--getsize64", device])).trim());
}

export async function fileSystemUsage(path: string): Promise<VolumeUsage[]> {
  const output = await run("stat", ["--file-system", "--format=%S %b %f %a %c %d", "--", path], { timeoutMs: 20_000 });
  const [size = 0n, blocks = 0n, free = 0n, available = 0n, inodes = 0n, freeInodes = 0n] = output
    .trim()
    .split(" ")
    .map(BigInt);
  const bytes: VolumeUsage = {
    unit: "BYTES",
    total: blocks * size,
    used: (blocks - free) * size,
    available: available * size,
  };
  // CephFS has no limit on inodes, and reports nonsense for the free ones.
  if (freeInodes <= 0n || freeInodes > inodes) return [bytes];
  return [bytes, { unit: "INODES", total: inodes, used: inodes - freeInodes, available: freeInodes }];
}
