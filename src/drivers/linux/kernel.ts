import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { ProgramError, run } from "./programs.js";

const IS_LOADED = {
  rbd: async () => existsSync("/sys/bus/rbd"),
  ceph: async () => /\bceph$/m.test(await readFile("/proc/filesystems", "utf8")),
};

/** Whether this node's kernel has the client, which is loaded if need be. */
export async function kernelHas(module: keyof typeof IS_LOADED): Promise<boolean> {
  if (!(await IS_LOADED[module]())) await run("modprobe", [module]).catch(() => {});
  return IS_LOADED[module]();
}

/** The kernel has said no, as it does to a feature or a kind of key that is newer than it. A timeout may yet succeed. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ProgramError && error.exitCode !== undefined;
}
