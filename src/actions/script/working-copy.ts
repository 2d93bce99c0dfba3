import { existsSync } from "node:fs";
import { cp, lstat, mkdir, readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Mounts } from "../sandbox/mounts.js";

/* Runbooks save manifests and edit values, so a script's working folder is a copy that is thrown away. */

interface Allowance {
  bytes: number;
  files: number;
}

/** Whatever does not fit is shown read-only instead. */
const FOR_EACH_ENTRY: Allowance = { bytes: 16 * 2 ** 20, files: 1000 };
const IN_ALL: Allowance = { bytes: 128 * 2 ** 20, files: 5000 };
const MOST_ENTRIES = 500;

export function contains(folder: string, path: string): boolean {
  return folder === "/" || `${path}/`.startsWith(`${folder}/`);
}

/** The git checkout around a folder, or else the folder. */
function projectOf(folder: string, home: string): string {
  for (let each = folder; !contains(each, home); each = dirname(each)) if (existsSync(join(each, ".git"))) return each;
  return folder;
}

/** Takes a tree's size from each allowance, and stops as soon as one runs out. Only plain trees that can be read will do. */
async function fits(path: string, allowances: Allowance[]): Promise<boolean> {
  const stats = await lstat(path);
  for (const allowance of allowances) {
    allowance.bytes -= stats.size;
    if (allowance.bytes < 0 || --allowance.files < 0) return false;
  }
  if (!stats.isDirectory()) return stats.isFile() || stats.isSymbolicLink();
  for (const name of await readdir(path)) if (!(await fits(join(path, name), allowances))) return false;
  return true;
}

/** The checkouts around the working folder and the script, but never a home's hidden files, where its credentials are. */
export async function workingCopy(
  { cwd, script, home }: { cwd: string; script: string; home: string },
  copy: string,
): Promise<Required<Pick<Mounts, "readable" | "scratch">>> {
  const readable = [cwd, dirname(script)]
    .map((folder) => projectOf(folder, home))
    .filter((folder) => !contains(folder, home));
  if (contains(cwd, home) && cwd !== home) return { readable, scratch: [] };
  const names = (await readdir(cwd)).filter((name) => cwd !== home || !name.startsWith("."));
  if (names.length > MOST_ENTRIES) return { readable, scratch: [] };
  await mkdir(copy);
  let left = { ...IN_ALL };
  for (const name of names) {
    const [path, trial] = [join(cwd, name), { ...left }];
    if (contains(path, copy)) continue;
    const isCopied =
      name !== ".git" &&
      (await fits(path, [trial, { ...FOR_EACH_ENTRY }])
        .then(
          (isSmall) =>
            isSmall && cp(path, join(copy, name), { recursive: true, verbatimSymlinks: true }).then(() => true),
        )
        .catch(() => false));
    if (isCopied) left = trial;
    else readable.push(path);
  }
  return { readable: readable.filter((folder) => folder !== cwd), scratch: [{ folder: copy, at: cwd }] };
}
