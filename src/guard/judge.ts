import pLimit from "p-limit";
import { type Inventory, untrimmed } from "../inventory/inventory.js";
import type { Cluster } from "../kube/cluster.js";
import { Claims, isCustom, Namespaces, Volumes } from "../kube/kinds.js";
import { keyOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { StatusError } from "../kube/status.js";
import { type Assessment, assess } from "../verdict/assess.js";
import { definition, type Part } from "../verdict/slice/parts.js";
import { claimNamedBy } from "../verdict/standing/relations.js";
import { called } from "../verdict/standing/words.js";
import type { StatedDoubt } from "../verdict/verdict.js";
import { consentOn, covers } from "./consent.js";
import { InFlight, type Passed } from "./in-flight.js";
import { type Loss, Losses } from "./losses.js";
import { perform, revisionOf, type Write } from "./write.js";

export interface Ruling {
  /** What would be lost with no way back, and without consent. */
  refused: Loss[];
  /** What is lost all the same, each with its `relief`. */
  passed: Loss[];
  /** Why an annotation that was found does not count. */
  voidConsents: string[];
  doubts: StatedDoubt[];
}

export interface Hearing {
  write: Write;
  /** Whether it may be a tool that carries out what a person has consented to. */
  isFromAccount: boolean;
  /** A dry run changes nothing, so it leaves no trace here either. */
  isDryRun: boolean;
  /** Whether it goes ahead even if it is refused, as in warn mode. */
  goesAhead: boolean;
  /** Aborted once the request has been let through unjudged. */
  signal: AbortSignal;
}

/** A verdict on more volumes than this goes by the watched ones alone. */
const MOST_CHECKED = 16;
const WARM_UP_MS = 10_000;

/** These, in place of the watched objects with their UIDs. */
function given(objects: KubeObject[]): Part {
  return { id: "given", find: async () => objects };
}

/** Assesses one write at a time, so that each is judged with those that were let through before it. */
export class Judge {
  readonly inFlight: InFlight;
  private readonly inTurn = pLimit(1);
  /** By name, until when the loss of something has a person's consent. */
  private readonly consented = new Map<string, number>();

  constructor(
    private readonly inventory: Inventory,
    private readonly cluster: Cluster,
    private readonly freshMs: number,
  ) {
    this.inFlight = new InFlight(inventory);
  }

  get waiting(): number {
    return this.inTurn.pendingCount;
  }

  /** Builds the indexes and compiles the code that the first request would otherwise wait for. */
  async warmUp(): Promise<void> {
    const volume = this.inventory.view.all(Volumes).find(({ status }) => status?.phase === "Bound");
    const claim = volume && claimNamedBy(volume, this.inventory);
    if (!claim) return;
    const write: Write = { is: "deleted", kind: Claims, key: keyOf(claim), object: claim, before: untrimmed(claim) };
    // It is only practice, so a cluster that it fails on must not keep the guard from starting.
    await this.assess([], write, [], AbortSignal.timeout(WARM_UP_MS)).catch(() => {});
  }

  rule(hearing: Hearing): Promise<Ruling> {
    return this.inTurn(async () => {
      const { write, isDryRun, goesAhead, signal } = hearing;
      signal.throwIfAborted();
      const earlier = await this.inFlight.before(write);
      const losses = await this.lossesOf(hearing, earlier);
      const { ruling, consents } = this.withConsents(losses, hearing);
      if (!isDryRun && !signal.aborted && (goesAhead || ruling.refused.length === 0)) {
        this.inFlight.add(write, [...consents.keys(), ...ruling.refused.map(({ name }) => name)]);
        for (const [name, untilMs] of consents) this.consented.set(name, untilMs);
      }
      return ruling;
    });
  }

  /** What it loses by itself, and what it loses for good if the writes in flight come first. */
  private async lossesOf(hearing: Hearing, earlier: Passed[]): Promise<{ all: Loss[]; doubts: StatedDoubt[] }> {
    const { write, signal } = hearing;
    const lossesIn = (assessment: Assessment): Loss[] =>
      new Losses(assessment, write, { nowMs: Date.now(), freshMs: this.freshMs }).all();
    const first = await this.assess([], write, [], signal);
    const newer = await this.newerVolumes(first, write);
    const alone = newer.length > 0 ? await this.assess([], write, newer, signal) : first;
    const all = new Map(lossesIn(alone).map((loss) => [loss.name, loss]));
    if (earlier.length > 0) {
      const writes = earlier.map((each) => each.write);
      const excused = new Set(earlier.flatMap((each) => each.excused));
      const together = lossesIn(await this.assess(writes, write, newer, signal)).filter(
        ({ name, relief }) => !relief && !excused.has(name) && (!all.has(name) || all.get(name)?.relief),
      );
      // What those lose by themselves is not this request's doing.
      const theirs = together.length > 0 ? lossesIn(await this.assess(writes, undefined, newer, signal)) : [];
      for (const loss of together)
        if (!theirs.some(({ name, relief }) => name === loss.name && !relief)) all.set(loss.name, loss);
    }
    return { all: [...all.values()], doubts: alone.verdict.doubts };
  }

  private assess(
    earlier: Write[],
    write: Write | undefined,
    newer: KubeObject[],
    signal: AbortSignal,
  ): Promise<Assessment> {
    signal.throwIfAborted();
    const seeds = [
      ...(write && isCustom(write.kind) ? [definition(write.kind)] : []),
      given([...newer, ...(write?.before ? [write.before] : [])]),
    ];
    return assess(
      this.inventory,
      async (fork) => {
        signal.throwIfAborted();
        for (const each of earlier)
          await perform(each, fork).catch((error) => {
            if (!(error instanceof StatusError)) throw error;
          });
        if (write)
          await perform(write, fork).catch((error) => {
            // An earlier write may have made, or taken away, the same object.
            if (earlier.length === 0 || !(error instanceof StatusError)) throw error;
          });
        signal.throwIfAborted();
        return undefined;
      },
      { seeds },
    );
  }

  /** A disk's fate turns on its volume, and the watch may be behind with a write that the guard was never asked about. */
  private async newerVolumes({ verdict, fork }: Assessment, write: Write): Promise<KubeObject[]> {
    const judged = verdict.volumes
      .filter(({ fate }) => fate !== "unknown" && fate !== "changed")
      .flatMap(({ name }) => fork.slice.get(Volumes, name) ?? [])
      .filter(({ metadata }) => metadata.uid !== write.object.metadata.uid)
      .slice(0, MOST_CHECKED);
    const live = await Promise.all(
      judged.map(({ metadata }) => this.cluster.get(Volumes, metadata.name).catch(() => undefined)),
    );
    return live
      .filter((volume) => volume !== undefined)
      .filter((volume) => revisionOf(volume) > Number(fork.slice.versions.get(volume.metadata.uid)));
  }

  private withConsents(
    { all, doubts }: { all: Loss[]; doubts: StatedDoubt[] },
    { write: { object }, isFromAccount }: Hearing,
  ): { ruling: Ruling; consents: Map<string, number> } {
    const nowMs = Date.now();
    for (const [name, untilMs] of this.consented) if (untilMs <= nowMs) this.consented.delete(name);
    const home = this.inventory.view.get(Namespaces, object.metadata.namespace ?? "");
    const [consents, voidConsents] = [new Map<string, number>(), new Set<string>()];
    const losses = all.map((loss): Loss => {
      if (loss.relief) return loss;
      const found = [object, ...(home ? [home] : []), ...loss.bearers].flatMap((bearer) => {
        const consent = consentOn(bearer, nowMs);
        if (consent?.is === "void")
          voidConsents.add(`The annotation on ${called(bearer)} does not count: ${consent.why}.`);
        return consent?.is === "given" && covers(consent.patterns, loss.name) ? consent.untilMs : [];
      });
      const untilMs = found[0] ?? (isFromAccount ? this.consented.get(loss.name) : undefined);
      if (untilMs === undefined) return loss;
      consents.set(loss.name, untilMs);
      return { ...loss, relief: "its loss has been consented to" };
    });
    const [refused, passed] = [losses.filter(({ relief }) => !relief), losses.filter(({ relief }) => relief)];
    return { ruling: { refused, passed, voidConsents: [...voidConsents], doubts }, consents };
  }
}
