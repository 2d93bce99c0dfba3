import { existsSync } from "node:fs";
import { readdir, readlink, stat } from "node:fs/promises";
import { posix } from "node:path";
import { makeConfined } from "../../files/confine.js";
import { UserError } from "../../kube/errors.js";
import { hostLinkAt, PROGRAM_FOLDERS } from "./container-root.js";

/** A host path, and where the container sees it. */
export interface Bind {
  source: string;
  target: string;
  readOnly: boolean;
}

/** A bind of the host's own files, which are never written, or a file system that bubblewrap makes. */
type Layer = Bind & { origin: "pod" | "host" | "kernel" };

const HOST_FILES = ["/etc/alternatives", "/etc/ld.so.cache", "/etc/terminfo"];
/** These hold links to the host's files, which not every version of bubblewrap refuses to follow. */
const LINK_FOLDERS = ["/proc", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

function contains(folder: string, path: string): boolean {
  return folder === "/" || `${path}/`.startsWith(`${folder}/`);
}

/** The target with any leading link, such as /lib, replaced by what it stands for. */
async function withoutHostLink(target: string): Promise<string> {
  const path = posix.resolve("/", target);
  const folder = PROGRAM_FOLDERS.find((candidate) => contains(candidate, path));
  const link = folder && (await hostLinkAt(folder));
  return folder && link ? posix.join("/", link, path.slice(folder.length)) : path;
}

/** Lays a writable copy of a host folder's listing over it, so that a mount point can be made there. */
async function shadow(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const restored = entries.map(async (entry) => {
    const path = posix.join(folder, entry.name);
    return entry.isSymbolicLink() ? ["--symlink", await readlink(path), path] : ["--ro-bind-try", path, path];
  });
  return ["--tmpfs", folder, ...(await Promise.all(restored)).flat()];
}

/** The arguments with which bubblewrap builds a container's view: its root, the host's programs, then its volumes. */
export async function bindArguments(root: string, volumes: Bind[]): Promise<string[]> {
  const layers: Layer[] = [{ source: root, target: "/", readOnly: false, origin: "pod" }];
  for (const target of ["/proc", "/dev"]) layers.push({ source: target, target, readOnly: false, origin: "kernel" });
  for (const target of [...PROGRAM_FOLDERS, ...HOST_FILES]) {
    if (existsSync(target) && !(await hostLinkAt(target)))
      layers.push({ source: target, target, readOnly: true, origin: "host" });
  }
  for (const bind of volumes) {
    const target = await withoutHostLink(bind.target);
    const folder = LINK_FOLDERS.find((candidate) => target.startsWith(`${candidate}/`));
    if (folder) throw new UserError(`nothing can be mounted inside ${folder}`);
    layers.push({ ...bind, target, origin: "pod" });
  }
  layers.sort((a, b) => a.target.length - b.target.length);

  const words: string[] = [];
  const shadowed = new Set<string>();
  for (const [index, { source, target, readOnly, origin }] of layers.entries()) {
    const parent = layers.slice(0, index).findLast((layer) => contains(layer.target, target));
    if (parent?.origin === "pod") {
      // Bubblewrap would follow a link that the pod has left on the way, and make the mount point on the host.
      const create = (await stat(source)).isDirectory() ? "folder" : "file";
      await makeConfined(parent.source, posix.relative(parent.target, target), { create, noLinks: true });
    } else if (parent?.origin === "host" && !existsSync(target)) {
      let existing = posix.dirname(target);
      while (!existsSync(existing)) existing = posix.dirname(existing);
      if (!shadowed.has(existing)) words.push(...(await shadow(existing)));
      shadowed.add(existing);
    }
    words.push(
      ...(origin === "kernel" ? [`--${target.slice(1)}`, target] : [readOnly ? "--ro-bind" : "--bind", source, target]),
    );
  }
  return [...words, ...[...shadowed].flatMap((folder) => ["--remount-ro", folder])];
}
