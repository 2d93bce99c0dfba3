import { existsSync } from "node:fs";
import { ProgramError, run } from "./programs.js";

const RBD_BUS = "/sys/bus/rbd";

/** Whether this node's kernel has an RBD client, which is loaded if need be. */
export async function kernelHasRbd(): Promise<boolean> {
  if (!existsSync(RBD_BUS)) await run("modprobe", ["rbd"]).catch(() => {});
  return existsSync(RBD_BUS);
}

/** The kernel has said no, as it does to a feature or a kind of key that is newer than it. A timeout may yet succeed. */
export function isRefusal(error: unknown): boolean {
  return error instanceof ProgramError && error.exitCode !== undefined;
}
