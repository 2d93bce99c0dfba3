import { setTimeout as sleep } from "node:timers/promises";
import type { Pod } from "../kube/objects.js";

/** A killed command has not ended until its client has read its output, and a client may have stalled. */
const LONGEST_WAIT_MS = 1000;

/** No stream is named here, since the library's types reach this file and must not need Node's. */
interface Command {
  exitCode: Promise<number>;
  kill(): void;
}

/** The commands that run in pods. They end with their pod, as a container's processes do, or they would write on. */
export class PodCommands {
  private readonly byPod = new Map<string, Set<Promise<Command>>>();
  private readonly stopping = new Set<string>();

  /** Undefined if the pod is stopping. */
  start<T extends Command>({ metadata: { uid } }: Pod, begin: () => Promise<T>): Promise<T> | undefined {
    if (this.stopping.has(uid)) return undefined;
    const session = begin();
    const sessions = this.byPod.get(uid) ?? new Set();
    this.byPod.set(uid, sessions.add(session));
    const forget = (): unknown => sessions.delete(session) && sessions.size === 0 && this.byPod.delete(uid);
    session.then(({ exitCode }) => exitCode).then(forget, forget);
    return session;
  }

  /** Kills a pod's commands, and lets none start until `then` is done. */
  async stop({ metadata: { uid } }: Pod, then: () => Promise<void>): Promise<void> {
    const kill = ({ kill, exitCode }: Command): Promise<unknown> => {
      kill();
      return Promise.race([exitCode, sleep(LONGEST_WAIT_MS, undefined, { ref: false })]);
    };
    this.stopping.add(uid);
    await Promise.allSettled(Array.from(this.byPod.get(uid) ?? [], (session) => session.then(kill)));
    await then().finally(() => this.stopping.delete(uid));
  }
}
