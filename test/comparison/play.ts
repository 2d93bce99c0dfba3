import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "./client.js";
import { type Difference, differences } from "./differences.js";
import { Judge } from "./explanations.js";
import type { Kubernetes } from "./kubernetes.js";
import { RESYNC, type Snapshot } from "./mirror.js";
import { type Answer, type KindName, type Operation, OWN } from "./operation.js";
import { partingOf } from "./partings.js";
import { startStowage } from "./stowage.js";

const POLL_MS = 50;
/** How long Kubernetes must have been still for an agreement to count, after an operation and after the last. */
const AGREED_MS = 200;
const AGREED_AT_LAST_MS = 1000;
/** The same for a disagreement: before each resync, and before the verdict. */
const RESYNC_AFTER_MS = [400, 1000, 1500];
const VERDICT_MS = 2500;
/** The namespace controller waits five seconds before each look. */
const VERDICT_ON_NAMESPACE_MS = 25_000;
const LONGEST_STEP_MS = 90_000;

/** Gives the next operation, or nothing at the end. */
export type Source = (settled: Snapshot) => Operation | undefined;

export interface Outcome {
  steps: { operation: Operation; answer: Answer }[];
  /** What nothing explains, after the last step. */
  unexplained: Difference[];
  /** A fault of Stowage's that needs no comparison, such as never coming to rest. */
  fault?: string;
  explained: Set<string>;
  phases: Set<string>;
}

let resyncs = 0;

/** Has Kubernetes' controllers look at these objects again, as its periodic resyncs would. */
async function resync(real: Client, keys: string[]): Promise<void> {
  for (const key of new Set(keys)) {
    const [kind, name] = key.replace("event ", "").split("/") as [KindName, string];
    const metadata = real.mirror.snapshot()[`${kind}/${name}`]?.metadata;
    const isResynced = kind === "namespace" ? metadata?.deletionTimestamp : ["volume", "claim", "set"].includes(kind);
    if (!metadata || !isResynced) continue;
    const body = { metadata: { labels: { [RESYNC]: String(++resyncs) } } };
    await real.send({ verb: "merge", kind, name, body, query: { fieldManager: RESYNC } });
  }
}

function objectKeys({ mirror }: Client): string[] {
  return Object.keys(mirror.snapshot()).filter((key) => !key.startsWith("event "));
}

/** Waits until Kubernetes rests where Stowage does, or has had every chance to. */
async function converge(
  kubernetes: Kubernetes,
  real: Client,
  settled: Snapshot,
  judge: Judge,
  agreedMs: number,
): Promise<Difference[]> {
  const startMs = performance.now();
  const verdictMs = settled[`namespace/${OWN}`]?.status.phase === "Active" ? VERDICT_MS : VERDICT_ON_NAMESPACE_MS;
  for (let round = 0, caughtUpIn = 0, askedMs = startMs; ; ) {
    await sleep(POLL_MS);
    const stillMs = performance.now() - Math.max(askedMs, real.mirror.changedAtMs);
    const isOverdue = performance.now() - startMs > LONGEST_STEP_MS;
    if (stillMs < agreedMs && !isOverdue) continue;
    const found = differences(real.mirror.snapshot(), settled);
    const open = found.filter((difference) => !judge.explain(difference, settled));
    if (open.length === 0 || isOverdue) return found;
    if (stillMs < (RESYNC_AFTER_MS[round] ?? verdictMs)) continue;
    // On a busy machine, silence may only mean that Kubernetes is behind.
    if (round > caughtUpIn) {
      await kubernetes.catchUp();
      caughtUpIn = round;
      continue;
    }
    if (round === RESYNC_AFTER_MS.length) return found;
    // Claims compete for volumes in the order of a resync, which is arbitrary. Stowage's winner goes first.
    await resync(real, round++ === 0 ? open.map(({ path }) => path[0]) : objectKeys(real));
    askedMs = performance.now();
  }
}

/** Removes the classes and volumes that would serve the claims of other sequences. */
async function vacate(real: Client): Promise<void> {
  for (const key of objectKeys(real)) {
    const [kind, name] = key.split("/");
    if (kind !== "class" && kind !== "volume") continue;
    await real.send({ verb: "delete", kind, name, body: { propagationPolicy: "Background" } });
    await real.send({ verb: "merge", kind, name, body: { metadata: { finalizers: null } } });
  }
}

/** Runs a sequence on both clusters, and compares them after each operation. It ends at the first real difference. */
export async function play(
  kubernetes: Kubernetes,
  source: Source,
  { isGlobal, without }: { isGlobal: boolean; without?: string },
): Promise<Outcome> {
  const real = kubernetes.admit();
  const stowage = await startStowage(real.mirror.own, without);
  const outcome: Outcome = { steps: [], unexplained: [], explained: new Set(), phases: new Set() };
  const judge = new Judge();
  const settled = (): Snapshot => stowage.client.mirror.snapshot();
  const agrees = (found: Difference[]): boolean => {
    for (const difference of found) {
      const explanation = judge.accept(difference, settled());
      if (explanation) outcome.explained.add(explanation);
      else outcome.unexplained.push(difference);
    }
    return outcome.unexplained.length === 0;
  };
  try {
    await Promise.all([real.moveIn(), stowage.client.moveIn()]);
    await stowage.settle();
    for (let operation = source(settled()); operation; operation = source(settled())) {
      const before = settled();
      const [answer, ours] = await Promise.all([real.send(operation), stowage.client.send(operation)]);
      outcome.steps.push({ operation, answer });
      outcome.fault = await stowage.settle();
      if (outcome.fault || !agrees(differences(answer, ours, ["answer"]))) return outcome;
      if (!agrees(await converge(kubernetes, real, settled(), judge, AGREED_MS))) {
        const parting = partingOf(outcome.unexplained, { operation, before, after: settled() });
        return parting ? { ...outcome, unexplained: [], explained: outcome.explained.add(parting) } : outcome;
      }
      for (const [key, { status }] of Object.entries(settled()))
        if (status?.phase) outcome.phases.add(`${key.split("/")[0]} ${status.phase}`);
    }
    // What agrees now must not be a state that Kubernetes would leave at its next resync.
    await resync(real, objectKeys(real));
    agrees(await converge(kubernetes, real, settled(), judge, AGREED_AT_LAST_MS));
    return outcome;
  } finally {
    if (isGlobal) await vacate(real);
    kubernetes.dismiss(real);
    await stowage.stop();
  }
}
