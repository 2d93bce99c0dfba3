import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { allMounts } from "./mounts.js";

const OWN_GROUP = "stowage-clients";

/** Takes a process out of its pod's cgroups, so that it is neither killed with the pod nor bound by its limits. */
export async function moveOutOfPod(pid: number, nodeCgroups: string): Promise<void> {
  const hierarchies = (await allMounts()).filter(
    ({ type, path }) => type.startsWith("cgroup") && `${path}/`.startsWith(`${nodeCgroups}/`),
  );
  if (hierarchies.length === 0) throw new Error(`no cgroups are mounted at ${nodeCgroups}`);
  for (const { type, path } of hierarchies) {
    // In version 2 a group with controllers for its children takes no process. In version 1 a new cpuset takes none.
    const group = type === "cgroup2" ? join(path, OWN_GROUP) : path;
    await mkdir(group, { recursive: true });
    await writeFile(join(group, "cgroup.procs"), `${pid}`);
  }
}
