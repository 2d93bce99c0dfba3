import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { matchesGlob } from "../../kube/glob.js";
import { contains } from "./working-copy.js";

/** A pattern is followed only as far as its first wildcard, which errs towards a doubt. */
function exists(pattern: string): boolean {
  const [, folder, name] = /^([^*?]*\/)([^/]*[*?][^/]*)/.exec(pattern) ?? [];
  if (!folder || !name) return existsSync(pattern);
  try {
    return readdirSync(folder).some((each) => matchesGlob(name.replaceAll("?", "*"), each));
  } catch {
    return false;
  }
}

/** Whether a real run would find what the script has missed. What its working copy lacks, it has removed itself. */
export function isHidden(path: string): boolean {
  const [cwd, home] = [process.cwd(), homedir()];
  const isCopied = contains(cwd, path) && (cwd === home ? !path.startsWith(`${home}/.`) : !contains(cwd, home));
  return !isCopied && exists(path);
}
