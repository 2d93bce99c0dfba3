import { realpath, stat } from "node:fs/promises";
import { ignoreMissing } from "../../files/missing.js";
import { UserError } from "../../kube/errors.js";
import { readTextFile } from "../../manifests/read.js";

export interface Script {
  path: string;
  text: string;
  /** Its arguments. */
  words: string[];
}

const MOST_BYTES = 2 ** 20;
const SHELL = /^#!\s*(\S*\/env\s+(-\S+\s+)*)?(\S*\/)?(ba|da|a)?sh(?<flags>\s.*)?$/;

export async function readScript(file: string, words: string[]): Promise<Script> {
  const stats = await stat(file).catch(ignoreMissing);
  if (!stats?.isFile()) throw new UserError(`${file}: ${stats ? "it is not a plain file" : "there is no such file"}`);
  const text = (await readTextFile(file, MOST_BYTES)).replace(/\r\n?/g, "\n");
  if (text.includes("\0")) throw new UserError(`${file}: it is not a shell script`);
  // An editor that failed leaves an empty file, which would pass for a safe one.
  if (!text.trim()) throw new UserError(`${file}: it is empty`);
  const [first = "", ...rest] = text.split("\n");
  const shell = SHELL.exec(first);
  if (first.startsWith("#!") && !shell)
    throw new UserError(
      `${file}: a preview runs scripts for sh or Bash, and this one's first line names another program`,
    );
  // Such as the -e of "#!/bin/sh -e", which Bash would otherwise take for part of a comment.
  const flags = /^\s+(-[a-zA-Z]+(\s+pipefail)?)\s*$/.exec(shell?.groups?.flags ?? "")?.[1];
  return { path: await realpath(file), text: [flags ? `set ${flags}` : first, ...rest].join("\n"), words };
}
