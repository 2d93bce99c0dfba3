import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "../../apiserver/http/call.js";
import type { Reply } from "../../apiserver/http/replies.js";
import { serveApi } from "../../apiserver/http/serve.js";
import { kubeconfigFor, newCredentials } from "../../embedded/credentials.js";
import { removeTree } from "../../files/trees.js";
import { hasCode, UserError } from "../../kube/errors.js";
import { badRequest, StatusError } from "../../kube/status.js";
import type { Fork } from "../fork/fork.js";
import { HORIZON_MS } from "../fork/future.js";
import { Filler } from "./filler.js";
import { Patience } from "./patience.js";
import { environmentFor, type VettedCommand } from "./vet.js";
import { describeWait } from "./waiting.js";

export interface CommandRun {
  /** Null if it was ended for waiting. */
  exitCode: number | null;
  waitedFor?: string;
  /** Whether it was ended with, perhaps, more to write. */
  cutShort: boolean;
  unanswered: Filler["unanswered"];
}

export interface Console {
  input: Buffer;
  onOutput(text: string): void;
}

const QUIET_BEFORE_TIME_PASSES_MS = 1000;
const QUIET_BEFORE_ENDING_MS = 3000;
const LONGEST_SILENCE_MS = 10 * 60_000;

/** Serves a fork to one command, a request at a time, so that the fork has settled before each answer. */
class Session {
  readonly patience = new Patience();
  readonly filler: Filler;
  /** A fault of ours, or of reading the real cluster, which no answer may paper over. */
  failure: unknown;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly fork: Fork) {
    this.filler = new Filler(fork);
  }

  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch((error) => {
      if (!(error instanceof StatusError)) this.failure ??= error;
    });
    return result;
  }

  around(call: Call, serve: () => Promise<Reply>): Promise<Reply> {
    const { fork, patience } = this;
    patience.begin();
    return this.inTurn(async () => {
      const known = fork.journal.entries.length;
      let refusal: string | undefined;
      try {
        await this.filler.before(call);
        return await fork.act("user", serve);
      } catch (error) {
        if (error instanceof StatusError && error.code === 429) refusal = error.message;
        throw error;
      } finally {
        patience.end(call, { changedSomething: fork.journal.entries.length > known, refusal });
      }
    });
  }

  /** Resolves with what the command is waiting for, once it is clear that it would wait for ever. */
  async stalemate(signal: AbortSignal): Promise<string> {
    const { fork, patience } = this;
    for (;;) {
      await sleep(100, undefined, { signal });
      if (patience.quietForMs > LONGEST_SILENCE_MS) return "something outside the cluster";
      const awaited = patience.waitingFor;
      if (!awaited || patience.quietForMs < QUIET_BEFORE_TIME_PASSES_MS) continue;
      const known = fork.journal.entries.length;
      if (fork.hasStarted) await this.inTurn(() => fork.settle(HORIZON_MS));
      if (fork.journal.entries.length > known) patience.progress();
      else if (patience.quietForMs > QUIET_BEFORE_ENDING_MS) return describeWait(awaited, fork);
    }
  }
}

/** Runs the real command against the fork. All that it is given is a kubeconfig that leads there. */
export async function runAgainst(
  fork: Fork,
  command: VettedCommand,
  { input, onOutput }: Console,
): Promise<CommandRun> {
  const session = new Session(fork);
  const credentials = newCredentials();
  const scratch = await mkdtemp(join(tmpdir(), "stowage-plan-"));
  const serving = await serveApi(fork.engine.api, {
    token: credentials.token,
    tls: credentials,
    isReady: () => true,
    exec: () => Promise.reject(badRequest("a fork has no files")),
    around: (call, serve) => session.around(call, serve),
  });
  const watching = new AbortController();
  try {
    const kubeconfig = join(scratch, "kubeconfig");
    await writeFile(
      kubeconfig,
      kubeconfigFor(`https://127.0.0.1:${serving.port}`, credentials, fork.origin.source.context),
      { mode: 0o600 },
    );
    const child = spawn(command.file, command.words, { env: environmentFor(kubeconfig, scratch) });
    child.stdin.on("error", () => {}).end(input);
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", onOutput);
    const exited = once(child, "close").catch((error) => {
      throw hasCode(error, "ENOENT", "EACCES")
        ? new UserError(`cannot run ${command.file}: it is not installed, or not on PATH`)
        : error;
    });
    const ending = await Promise.race([exited, session.stalemate(watching.signal)]).finally(() =>
      child.kill("SIGKILL"),
    );
    await session.inTurn(async () => {});
    if (session.failure) throw session.failure;
    const { unanswered } = session.filler;
    if (typeof ending === "string")
      return { exitCode: null, waitedFor: ending, cutShort: !command.writesBeforeWaiting, unanswered };
    return { exitCode: ending[0] ?? 1, cutShort: false, unanswered };
  } finally {
    watching.abort();
    await serving.close();
    await removeTree(scratch);
  }
}
