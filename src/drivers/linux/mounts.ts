import { readFile, realpath, rmdir, unlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ignoreMissing } from "../../files/missing.js";
import type { VolumeCapability, VolumeUsage } from "../../kube/driver.js";
import { hasCode } from "../../kube/errors.js";
import { run } from "./programs.js";

/* A mount whose server is unreachable blocks whoever touches it, so only child processes ever do. */

export interface Mount {
  type: string;
  source: string;
  /** What it shows, as a path within its file system. */
  root: string;
  readonly: boolean;
}

const PER_MOUNT_FLAG = /^(ro|rw|(no)?(dev|exec|suid|atime|diratime|relatime|strictatime))$/;

/** Whether the kernel applies the flag to one mount, whatever the file system. */
export function isPerMountFlag(flag: string): boolean {
  return PER_MOUNT_FLAG.test(flag);
}

export async function allMounts(): Promise<(Mount & { path: string })[]> {
  const unescaped = (field: string): string =>
    field.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  const lines = (await readFile("/proc/self/mountinfo", "utf8")).trimEnd().split("\n");
  return lines.map((line) => {
    const fields = line.split(" ").map(unescaped);
    const [root = "", path = "", flags = ""] = fields.slice(3);
    const [type = "", source = ""] = fields.slice(fields.indexOf("-") + 1);
    return { path, root, type, source, readonly: flags.split(",").includes("ro") };
  });
}

/** The topmost mount at exactly this path. */
export async function mountAt(path: string): Promise<Mount | undefined> {
  const parent = await realpath(dirname(path)).catch(ignoreMissing);
  return parent === undefined
    ? undefined
    : (await allMounts()).findLast((mount) => mount.path === join(parent, basename(path)));
}

export async function mount(source: string, target: string, flags: string[], type?: string): Promise<void> {
  const options = flags.length > 0 ? ["-o", flags.join(",")] : [];
  await run("mount", [...(type ? ["-t", type] : []), ...options, "--source", source, "--target", target]);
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

export function splitOptions(...lists: (string | undefined)[]): string[] {
  return lists
    .flatMap((list) => list?.match(/(?:[^,"]|"[^"]*")+/g) ?? [])
    .map((option) => option.trim())
    .filter(Boolean);
}

export function isReadOnly({ accessMode, mountFlags = [] }: VolumeCapability): boolean {
  return accessMode.endsWith("READER_ONLY") || splitOptions(...mountFlags).includes("ro");
}
