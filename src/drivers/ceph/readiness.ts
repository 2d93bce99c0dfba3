import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../kube/errors.js";
import type { Log } from "../../kube/log.js";
import { Daemon } from "../linux/daemon.js";
import type { Backend } from "./backend.js";

const CHECK_MS = 3000;

/**
 * Keeps a file for as long as no mount of this node is served from inside a plugin's pod. A rolling update ends the old pod only once
 * the new one is ready, so it waits for such mounts to go. Gives the way to stop.
 */
export function keepReadyFile(file: string, stateFolder: string, { clientProgram }: Backend, log: Log): () => void {
  let told = 0;
  const check = async (): Promise<void> => {
    const daemons = (await readdir(stateFolder)).map((name) => new Daemon(clientProgram, join(stateFolder, name)));
    const mounts = (await Promise.all(daemons.map((daemon) => daemon.endsWithItsPod()))).filter(Boolean).length;
    if (mounts > 0 && mounts !== told)
      log.warn({ mounts }, "the earlier plugin's pod still serves mounts, and stays until their pods have restarted");
    told = mounts;
    await (mounts > 0 ? rm(file, { force: true }) : writeFile(file, ""));
  };
  const timer = setInterval(
    () => check().catch((error) => log.warn({ error: messageOf(error) }, "not ready")),
    CHECK_MS,
  );
  return () => clearInterval(timer);
}
