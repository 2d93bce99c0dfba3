import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readlink, rename, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { removeTree } from "../../files/trees.js";
import { hasCode } from "../../kube/errors.js";
import type { Pod } from "../../kube/objects.js";
import { CLUSTER_DOMAIN } from "../dns/records.js";
import { DF_SCRIPT } from "./df-script.js";

export const TOOLS_FOLDER = "/.stowage/bin";
/** Where the host keeps its programs. On most systems all but the first are links into it. */
export const PROGRAM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

export function hostnameOf({ spec, metadata }: Pod): string {
  return (spec.hostname ?? metadata.name).slice(0, 63);
}

export function hostLinkAt(path: string): Promise<string | undefined> {
  return readlink(path).catch(() => undefined);
}

function systemFiles(pod: Pod): Record<string, string> {
  const hostname = hostnameOf(pod);
  const zone = `${pod.metadata.namespace}.svc.${CLUSTER_DOMAIN}`;
  const names = pod.spec.subdomain ? `${hostname}.${pod.spec.subdomain}.${zone} ${hostname}` : hostname;
  return {
    "/etc/hostname": `${hostname}\n`,
    "/etc/hosts": `127.0.0.1 localhost\n${pod.status?.podIP ?? "127.0.0.1"} ${names}\n`,
    "/etc/resolv.conf": `search ${zone} svc.${CLUSTER_DOMAIN} ${CLUSTER_DOMAIN}\nnameserver 127.0.0.1\noptions ndots:5\n`,
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "/etc/passwd": "root:x:0:0:root:/root:/bin/sh\n",
    "/etc/group": "root:x:0:\n",
    [`${TOOLS_FOLDER}/df`]: DF_SCRIPT,
  };
}

/**
 * The folder that a container sees as "/", made when it is first needed. It lasts as long as the pod, as a
 * real container's files do. It is filled under another name, since afterwards it may hold the pod's links.
 */
export async function containerRoot(pod: Pod, path: string): Promise<string> {
  if (existsSync(path)) return path;
  const draft = await mkdtemp(`${path}.`);
  for (const [name, text] of Object.entries(systemFiles(pod))) {
    await mkdir(dirname(join(draft, name)), { recursive: true });
    await writeFile(join(draft, name), text, { mode: name.startsWith(TOOLS_FOLDER) ? 0o755 : 0o644 });
  }
  for (const name of ["tmp", "root", "run", "var/tmp"]) await mkdir(join(draft, name), { recursive: true });
  for (const name of PROGRAM_FOLDERS) {
    const target = await hostLinkAt(name);
    if (target) await symlink(target, join(draft, name));
  }
  await rename(draft, path).catch(async (error) => {
    await removeTree(draft);
    if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
  });
  return path;
}
