import { once } from "node:events";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { kubeconfigFor } from "../../embedded/credentials.js";
import { removeTree } from "../../files/trees.js";
import type { Fork } from "../../verdict/fork/fork.js";
import type { Origin } from "../../verdict/fork/journal.js";
import { ForkServer } from "./fork-server.js";
import { launch } from "./launch.js";
import { type CommandRun, Session } from "./session.js";
import { environmentFor, type VettedCommand } from "./vet.js";

export interface RunOptions {
  input: Buffer;
  onOutput(text: string): void;
  /** Takes its standard output, which `onOutput` then does not. */
  onResult?(text: string): void;
  /** Has the real server try each write as a dry run. */
  askServer?: boolean;
  origin?: Origin;
}

/** Runs the real command against the fork. All that it is given is a kubeconfig that leads there. */
export async function runAgainst(fork: Fork, command: VettedCommand, options: RunOptions): Promise<CommandRun> {
  const { input, onOutput, onResult = onOutput } = options;
  const server = new ForkServer(fork);
  const session = new Session(server, options);
  const scratch = await mkdtemp(join(tmpdir(), "stowage-plan-"));
  const watching = new AbortController();
  try {
    const port = await server.listen((call, serve) => session.around(call, serve));
    const kubeconfig = join(scratch, "kubeconfig");
    const text = kubeconfigFor(`https://127.0.0.1:${port}`, server.credentials, fork.slice.inventory.facts.context);
    await writeFile(kubeconfig, text, { mode: 0o600 });
    const env = environmentFor(command, kubeconfig, scratch);
    const { child, strayed } = await launch(command, { env, scratch, port });
    child.stdin.on("error", () => {}).end(input);
    child.stdout.setEncoding("utf8").on("data", onResult);
    child.stderr.setEncoding("utf8").on("data", onOutput);
    const ending = await Promise.race([once(child, "close"), session.stalemate(command, watching.signal)]).finally(() =>
      child.kill("SIGKILL"),
    );
    await server.drain();
    const run = session.runOf(command, Array.isArray(ending) ? (ending[0] ?? 1) : (ending ?? 1));
    return strayed ? { ...run, confined: { strayed: await strayed(), wasSilent: !session.wasAsked } } : run;
  } finally {
    watching.abort();
    await server.close();
    await removeTree(scratch);
  }
}
