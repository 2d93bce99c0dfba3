import { execFile } from "node:child_process";
import { lstat, rm } from "node:fs/promises";
import { promisify } from "node:util";
import { hasCode } from "../kube/errors.js";

const run = promisify(execFile);

/** Copies a file or folder with its modes, links and holes, sharing blocks where the file system can. */
export async function copyTree(from: string, to: string, { durable = true } = {}): Promise<void> {
  // Node's own copy fills holes and separates hard links.
  const onLinux = process.platform === "linux";
  await run("cp", ["-a", onLinux ? "--reflink=auto" : "-c", "--", from, to]);
  if (durable) await run("sync", onLinux ? ["--file-system", "--", to] : []);
}

/** Removes a tree, read-only folders included, and follows no link. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch (error) {
    if (!hasCode(error, "EACCES", "EPERM")) throw error;
    // chmod would follow a link that it is given by name.
    if (!(await lstat(path)).isDirectory()) throw error;
    await run("chmod", ["-R", "u+rwX", "--", path]);
    await rm(path, { recursive: true, force: true });
  }
}

export async function bytesUsedBy(path: string): Promise<bigint> {
  const { stdout } = await run("du", ["-sk", "--", path]);
  return BigInt(Number.parseInt(stdout, 10)) * 1024n;
}
