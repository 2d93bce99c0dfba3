import { createHash } from "node:crypto";
import { lstat, mkdir, realpath, writeFile } from "node:fs/promises";
import { join, posix, sep } from "node:path";
import { hasCode, UserError } from "../kube/errors.js";

/** One path segment for any name or handle: itself if it is plain, or else its hash. */
export function segmentFor(name: string): string {
  // Capitals are hashed too, since some file systems would take two such names for one.
  return /^[a-z0-9][a-z0-9._-]{0,199}$/.test(name) ? name : `_${createHash("sha256").update(name).digest("hex")}`;
}

export interface ConfineOptions {
  /** What to make of a missing last segment; the folders before it are made too. Otherwise a missing path is undefined. */
  create?: "folder" | "file";
  /** Refuses every link, even one that stays inside. */
  noLinks?: boolean;
}

function ignoreExisting(error: unknown): void {
  if (!hasCode(error, "EEXIST")) throw error;
}

/** The real place of `path` under `root`. Neither ".." nor a link that a pod has left can lead it outside. */
export async function confine(
  root: string,
  path: string,
  { create, noLinks }: ConfineOptions = {},
): Promise<string | undefined> {
  const top = await realpath(root);
  const segments = posix.resolve("/", path).split("/").filter(Boolean);
  let current = top;
  for (const [index, segment] of segments.entries()) {
    current = join(current, segment);
    const found = await lstat(current).catch((error) => {
      if (hasCode(error, "ENOTDIR")) throw new UserError(`${path} lies under a file`);
      if (!hasCode(error, "ENOENT")) throw error;
    });
    if (found?.isSymbolicLink()) {
      const target = noLinks ? undefined : await realpath(current).catch(() => undefined);
      if (!target || !`${target}${sep}`.startsWith(`${top}${sep}`))
        throw new UserError(`${path} leads through a link that may not be followed`);
      current = target;
    } else if (!found) {
      if (!create) return undefined;
      const isFile = create === "file" && index === segments.length - 1;
      await (isFile ? writeFile(current, "", { flag: "wx" }) : mkdir(current)).catch(ignoreExisting);
    }
  }
  return current;
}

/** Like `confine`, making whatever is missing. */
export async function makeConfined(root: string, path: string, options: ConfineOptions = {}): Promise<string> {
  return (await confine(root, path, { create: "folder", ...options })) ?? root;
}
