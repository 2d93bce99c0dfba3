import { spawnSync } from "node:child_process";
import { hasCode, UserError } from "../../kube/errors.js";

const MOST_BYTES = 2 ** 30;

/** The output of a git command, or undefined if it fails. Only commands that run no hook, filter or fetch may be given. */
export function git(folder: string, words: string[], input?: string): Buffer | undefined {
  // In a hook of git's own, these name another repository or index.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX)$/.test(name),
  );
  const { status, stdout, stderr, error } = spawnSync("git", ["-C", folder, "-c", "core.fsmonitor=false", ...words], {
    env: { ...Object.fromEntries(inherited), GIT_NO_LAZY_FETCH: "1", GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" },
    input,
    maxBuffer: MOST_BYTES,
  });
  if (hasCode(error, "ENOENT")) throw new UserError("--gitops needs git, which is not installed or not on PATH");
  if (hasCode(error, "ENOBUFS")) throw new UserError(`${folder}: a revision holds more than 1 GiB of manifests`);
  if (String(stderr).includes("dubious ownership"))
    throw new UserError(`${folder} belongs to another user, and git refuses it; see safe.directory in git's manual`);
  return status === 0 ? stdout : undefined;
}

export function gitLine(folder: string, ...words: string[]): string | undefined {
  return git(folder, words)?.toString().trim();
}

/** For a command that was given -z. */
export function gitRecords(folder: string, ...words: string[]): string[] | undefined {
  return git(folder, words)?.toString().split("\0").filter(Boolean);
}

/** The contents of blobs, by their IDs. One that the clone lacks is left out. */
export function blobsOf(folder: string, ids: string[]): Map<string, Buffer> {
  const printed = git(folder, ["cat-file", "--batch"], ids.map((id) => `${id}\n`).join("")) ?? Buffer.alloc(0);
  const blobs = new Map<string, Buffer>();
  for (let at = 0; at < printed.length; ) {
    const end = printed.indexOf("\n", at);
    const [id = "", , size] = printed.toString("latin1", at, end).split(" ");
    if (size !== undefined) blobs.set(id, printed.subarray(end + 1, end + 1 + Number(size)));
    at = end + 1 + (size === undefined ? 0 : Number(size) + 1);
  }
  return blobs;
}

/** The same for each way to write one repository's address, and with no user or password in it. */
export function normalizedUrl(url: string): string {
  const [, host, path] = /^(?:[^/@]*@)?([^/:]+):(?!\/\/)(.*)$/.exec(url.trim()) ?? [];
  return (host ? `${host}/${path?.replace(/^\//, "")}` : url.trim())
    .replace(/^[a-z+]+:\/\/([^/]*@)?/i, "")
    .replace(/^([^/:]+):\d+\//, "$1/")
    .replace(/[?#].*$/, "")
    .replace(/\/*(\.git)?\/*$/i, "")
    .toLowerCase();
}
