/* The people who run repairs, each in a process of their own. No rehearsal is run, so the steps must be safe without one. */

import { parseReference } from "../../../src/doctor/references.js";
import { KNOWN_KINDS } from "../../../src/inventory/kinds.js";
import { inventoryOn } from "../../../src/inventory/on-cluster.js";
import { UserError } from "../../../src/kube/errors.js";
import * as Kinds from "../../../src/kube/kinds.js";
import { StatusError } from "../../../src/kube/status.js";
import { Journal } from "../../../src/repair/journal.js";
import { abandon, runRepair } from "../../../src/repair/run.js";
import { Link } from "../link.js";
import { NAMESPACE, type World } from "../world.js";
import { Promises } from "./promises.js";
import { Records } from "./records.js";
import { REPAIRS } from "./repairs.js";

/** The kinds that are in use. Listing the others would only cost time. */
const SERVED = KNOWN_KINDS.filter(({ kind }) =>
  /^(Persistent.*|Pod|StatefulSet|Namespace|Node|VolumeAttachment|StorageClass|Horizontal.*|VolumeSnapshot.*)$/.test(
    kind,
  ),
);
/** Short waits would only have the clock stop more often. */
const SHORTEST_SLEEP_MS = 8000;
const TIMEOUT_MS = 30_000;

export interface Job {
  name: string;
  named: string;
  options: object;
  givesUp?: boolean;
}

export class Crew {
  readonly promises: Promises;
  readonly records: Records;
  readonly seats: (Link | undefined)[] = [];
  readonly endings: string[] = [];
  /** By its journal's key, each repair that has been started. */
  readonly jobs = new Map<string, Job>();
  /** The set as it stands in git, with no replicas. */
  manifest;
  isApplying = false;
  /** The next repair to delete the set dies as it does. */
  diesWithSet = false;
  private readonly links = new Map<string, Link>();
  private sleepers: (() => void)[] = [];

  constructor(private readonly world: World) {
    this.promises = new Promises(world);
    this.records = new Records(world, this.promises);
    for (const kind of [
      Kinds.Claims,
      Kinds.Volumes,
      Kinds.Pods,
      Kinds.StatefulSets,
      Kinds.Namespaces,
      Kinds.Attachments,
      Kinds.Snapshots,
    ])
      world.store.collection(Kinds.resourceOf(kind)).listen(() => this.wake());
  }

  get unfinished(): Job[] {
    return [...this.jobs].filter(([key]) => this.world.get(Kinds.Secrets, key)).map(([, job]) => job);
  }

  kill(seat: number): void {
    this.seats[seat]?.kill();
    this.seats[seat] = undefined;
  }

  /** Does nothing while the seat is taken. */
  start(seat: number, job: Job): void {
    if (this.seats[seat]) return;
    const { world } = this;
    const link = new Link(`repair-${this.links.size + 1}`, world);
    link.kinds = SERVED;
    this.links.set(link.name, link);
    this.seats[seat] = link;
    world.report(`  ${link.name} runs ${job.name} ${job.named}${job.givesUp ? " --abandon" : ""}`);
    void this.run(link, seat, job).then((ending) => {
      world.report(`  ${link.name}: ${ending}`);
      this.endings.push(`${job.name}: ${ending.split(":")[0]}`);
      this.kill(seat);
    });
  }

  private wake(): void {
    for (const sleeper of this.sleepers.splice(0)) sleeper();
  }

  private async run(link: Link, seat: number, job: Job): Promise<string> {
    const { world, promises } = this;
    const { name, named, options, givesUp } = job;
    const runner = {
      cluster: link.cluster,
      clock: {
        now: () => world.clock.now(),
        at: (atMs, purpose, call) => world.clock.at(atMs, purpose, () => link.defer(call)),
      },
      copierIn: (job) => this.records.copierIn(job, link.cluster),
      id: `${link.name} at seat ${seat}`,
      // Each seat is a machine of its own.
      isKnownDead: (id) => id.endsWith(` ${seat}`) && this.links.get(id.split(" ")[0]).isDead,
      sleep: () =>
        new Promise<void>((resolve) => {
          const cancel = world.clock.at(world.clock.now() + SHORTEST_SLEEP_MS, "retry", () => link.defer(resolve));
          this.sleepers.push(() => {
            cancel();
            link.defer(resolve);
          });
        }),
    };
    const journal = new Journal(runner, "kube-system", name, [named]);
    if (!world.get(Kinds.Secrets, journal.key)) this.jobs.set(journal.key, { name, named, options });
    let [last, isResumed, plan] = ["", false, undefined];
    const setting = {
      runner,
      journal,
      file: { readUnfinished: async () => undefined, retire: async () => {}, archive: async () => "" },
      command: `${name} ${named}`,
      timeoutMs: TIMEOUT_MS,
      dryRun: false,
      say(line) {
        last = line;
        isResumed ||= line.startsWith("Carrying on");
        if (line.startsWith("[")) world.report(`  ${link.name}: ${line}`);
      },
      async rehearse(_, progress) {
        plan = progress.plan;
        promises.agreedTo(plan);
        return { objections: [], remarks: [] };
      },
      confirm: async () => {},
    };
    const request = {
      reference: parseReference(named, NAMESPACE),
      options,
      namespace: { given: NAMESPACE, fallback: NAMESPACE },
    };
    try {
      if (givesUp) promises.abandoned(name);
      await (givesUp ? abandon(setting) : runRepair(REPAIRS[name], request, await inventoryOn(link.cluster), setting));
    } catch (error) {
      if (!(error instanceof UserError || error instanceof StatusError)) world.fail(`a repair broke: ${error.stack}`);
      if (error.message.startsWith("gave up")) return error.message;
      if (error.message.startsWith("every step was taken")) return `ended with faults: ${error.message}`;
      return `${/^step \d+ failed/.test(error.message) ? "stopped" : "refused"}: ${error.message}`;
    }
    if (givesUp) return "abandoned";
    if (!last.startsWith("Done")) return "nothing to do";
    promises.saidDone(name, plan);
    return isResumed ? "done, once resumed" : "done";
  }
}
