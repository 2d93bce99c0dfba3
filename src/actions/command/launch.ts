import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { realpathSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ignoreMissing } from "../../files/missing.js";
import { requireProgram } from "../sandbox/mounts.js";
import { COUNTER_FILES, failedAttemptsIn } from "../sandbox/network-counters.js";
import { startInSandbox } from "../sandbox.js";
import type { VettedCommand } from "./vet.js";

/*
 * Vetting keeps kubectl and Helm themselves on the fork, and leaves them the network for charts and manifests.
 * Any other program, such as a wrapper of that name or a post-renderer, could go its own way, and so gets a sandbox.
 */

/** What Go records in a program about its main package. */
const BUILT_FROM = {
  kubectl: /path\tk8s\.io\/kubernetes\/cmd\/kubectl\n/,
  helm: /path\thelm\.sh\/helm\/v\d+\/cmd\/helm\n/,
};
/** The record lies near the end of a file, unless debugging data follows it. */
const CHUNK_BYTES = 4 * 2 ** 20;
const OVERLAP_BYTES = 64;

async function isGenuine(path: string, tool: VettedCommand["tool"]): Promise<boolean> {
  const file = await open(path);
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES + OVERLAP_BYTES);
    const textAt = async (position: number, length = buffer.length): Promise<string> =>
      buffer.toString("latin1", 0, (await file.read(buffer, 0, length, position)).bytesRead);
    if ((await textAt(0, 2)) === "#!") return false;
    for (let end = (await file.stat()).size; end > 0; end -= CHUNK_BYTES)
      if (BUILT_FROM[tool].test(await textAt(Math.max(0, end - CHUNK_BYTES)))) return true;
    return false;
  } finally {
    await file.close();
  }
}

export interface Launched {
  child: ChildProcessWithoutNullStreams;
  /** For one in a sandbox, once it has ended: whether it tried to reach anything but the fork. */
  strayed?(): Promise<boolean>;
}

export async function launch(
  { tool, file, words, flags }: VettedCommand,
  { env, scratch, port }: { env: NodeJS.ProcessEnv; scratch: string; port: number },
): Promise<Launched> {
  const path = requireProgram(file);
  const hasPostRenderer = flags.includes("--post-renderer");
  if (!hasPostRenderer && (await isGenuine(path, tool))) return { child: spawn(path, words, { env }) };
  const counters = join(scratch, "counters");
  const counting = `"$@"; status=$?; cat ${COUNTER_FILES} >"$0" 2>/dev/null; exit $status`;
  const child = await startInSandbox(["/bin/sh", "-c", counting, counters, path, ...words], {
    purpose: hasPostRenderer ? "to run a post-renderer" : `to run ${path}, which is not ${tool} itself`,
    // A version manager's shim needs the home folder. No credential there can get out.
    // Nothing can be mounted on a link.
    readable: ["/", ...[tmpdir(), process.cwd(), dirname(path), path].map((each) => realpathSync(each))],
    scratch: [scratch],
    cwd: process.cwd(),
    // Helm loads no plugin unless it can write to its cache.
    env: { ...env, TMPDIR: scratch, HELM_CACHE_HOME: scratch },
    ports: [port],
  });
  return {
    child,
    strayed: async () => failedAttemptsIn((await readFile(counters, "utf8").catch(ignoreMissing)) ?? "") > 0,
  };
}
