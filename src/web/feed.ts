import { setTimeout as sleep } from "node:timers/promises";
import type { Inventory } from "../inventory/inventory.js";
import { sameJson } from "../kube/json.js";
import { Attachments, Claims, Nodes, Pods, Snapshots, StatefulSets, Volumes } from "../kube/kinds.js";
import { Moment } from "./moment.js";
import type { Card, Overview, Update } from "./shapes.js";
import type { Viewed } from "./viewed.js";

/*
 * Guarantees: a picture is called live only if every watch was current when it was taken and still is, and no change has
 * waited long to be shown.
 */

const TICK_MS = 100;
/** Keeps the page to a fifth of the process's time, which `up` shares with the cluster itself. */
const REST_PER_WORK = 4;
const HEARTBEAT_MS = 1500;
const PROBE_EVERY_MS = 2000;
/** Some findings ripen with time alone, and a confined user's view has no watch to wake it. */
const STALE_AFTER_MS = 10_000;
/** The age past which a picture is behind: of the first change that it lacks, or of its lists. */
const OVERDUE_MS = { watches: 5000, lists: 3 * STALE_AFTER_MS };
/** Watches come back one by one, and a mix of old and new lists gives false findings. So the last picture is kept this long. */
const HOLD_MS = 20_000;
const HOLD_PAUSE_MS = 500;
/** A watch that has merely lost its place is back sooner than this, and not worth naming. */
const BRIEF_LAG_MS = 3000;

function unreadIn(inventory: Inventory): string[] {
  const { facts, lists } = inventory;
  // Many clusters have no attachments, so a file that lacks them is whole unless it records a refusal.
  const kinds =
    facts.from === "cluster"
      ? [StatefulSets, Pods, Claims, Volumes, Attachments, Nodes, Snapshots]
      : [Pods, Claims, Volumes, ...(lists.wasRefused(Attachments) ? [Attachments] : [])];
  return kinds.filter((kind) => inventory.extentOf(kind) === "unread").map(({ plural }) => plural);
}

function namespacesIn({ view }: Inventory): string[] {
  const names = [
    ...[...view.all(Claims), ...view.all(Snapshots), ...view.all(StatefulSets)].map(
      ({ metadata }) => metadata.namespace,
    ),
    ...view.all(Volumes).map(({ spec }) => spec.claimRef?.namespace),
  ];
  return [...new Set(names)].flatMap((name) => name ?? []).sort();
}

/** Turns a cluster's changes into updates of the page. It does no work while nobody looks. */
export class Feed {
  private latest: Moment | undefined;
  private making: Promise<Moment> | undefined;
  private failure: unknown;
  private triedAtMs = 0;
  private heldSinceMs: number | undefined;
  private isStill = false;

  constructor(private readonly viewed: Viewed) {}

  /** The latest moment. It waits for a newer one only briefly, so that a cluster which hangs stops no heartbeat. */
  async moment(): Promise<Moment> {
    const { failure, latest } = this;
    this.failure = undefined;
    if (failure) throw failure;
    if (!this.making && (!latest || this.isDue(latest))) {
      this.making = this.remake().finally(() => {
        this.making = undefined;
        this.triedAtMs = Date.now();
      });
      this.making.catch((error) => {
        if (latest) this.failure = error;
      });
    }
    if (!latest) return this.making as Promise<Moment>;
    return this.making ? Promise.race([this.making.catch(() => latest), sleep(TICK_MS, latest)]) : latest;
  }

  /** Takes no new moment meanwhile, which in a large cluster would make someone who waits for an answer wait longer. */
  async whileStill<T>(use: (moment: Moment) => Promise<T>): Promise<T> {
    const { latest } = this;
    const isRecent = latest && Date.now() - latest.takenAtMs < OVERDUE_MS.lists;
    const moment = isRecent ? latest : await this.moment().then((last) => this.making ?? last);
    this.isStill = true;
    return use(moment).finally(() => {
      this.isStill = false;
    });
  }

  /**
   * The whole map, then each difference, and undefined as a heartbeat. A slow reader gets fewer and larger updates, so
   * nothing piles up.
   */
  async *updates(signal: AbortSignal, withCards: boolean): AsyncGenerator<Update | undefined> {
    const { viewed } = this;
    let answers = true;
    const probe = async (): Promise<void> => {
      for (; viewed.by !== "nothing" && !signal.aborted; await sleep(PROBE_EVERY_MS, undefined, { ref: false }))
        answers = await viewed.answers();
    };
    void probe();
    let sent: { overview: Overview; cards: Map<string, Card> } | undefined;
    let [spokeAtMs, currentAtMs] = [0, Date.now()];
    for (; !signal.aborted; await sleep(TICK_MS)) {
      const moment = await this.moment();
      const { inventory, takenAtMs: revision } = moment;
      const failing = viewed.lagging().map(({ plural }) => plural);
      if (failing.length === 0) currentAtMs = Date.now();
      const isNew = sent?.overview.revision !== revision;
      const before = sent?.cards ?? new Map<string, Card>();
      const cards = isNew && withCards ? moment.cards() : before;
      const overview: Overview = {
        ...((!isNew && sent?.overview) || {
          name: viewed.name,
          revision,
          namespaces: namespacesIn(inventory),
          unread: unreadIn(inventory),
          seesAttachments: inventory.extentOf(Attachments) !== "unread",
        }),
        state: answers ? this.stateOf(moment) : "unreachable",
        lagging: Date.now() - currentAtMs > BRIEF_LAG_MS ? failing : [],
      };
      const isSame = sameJson(overview, sent?.overview);
      if (isSame && Date.now() - spokeAtMs < HEARTBEAT_MS) continue;
      [sent, spokeAtMs] = [{ overview, cards }, Date.now()];
      yield isSame
        ? undefined
        : {
            overview,
            changed: isNew ? [...cards.values()].filter((card) => !sameJson(card, before.get(card.id))) : [],
            removed: isNew ? [...before.keys()].filter((id) => !cards.has(id)) : [],
          };
    }
  }

  private stateOf({ isCurrent, takenAtMs }: Moment): Overview["state"] {
    const { by, changedAtMs = Date.now() } = this.viewed;
    if (by === "nothing") return "saved";
    if (by === "lists") return Date.now() - takenAtMs < OVERDUE_MS.lists ? "polled" : "behind";
    const isWhole = isCurrent && this.heldSinceMs === undefined && this.viewed.lagging().length === 0;
    return isWhole && Date.now() - changedAtMs < OVERDUE_MS.watches ? "live" : "behind";
  }

  private isDue({ workMs }: Moment): boolean {
    const { by, changedAtMs } = this.viewed;
    const restedMs = Date.now() - this.triedAtMs;
    if (by === "nothing" || this.isStill) return false;
    if (this.heldSinceMs !== undefined && this.latest?.isCurrent) return restedMs > HOLD_PAUSE_MS;
    return restedMs > Math.max(changedAtMs === undefined ? STALE_AFTER_MS : TICK_MS, REST_PER_WORK * workMs);
  }

  private async remake(): Promise<Moment> {
    const { viewed, latest } = this;
    try {
      const inventory = await viewed.current();
      const isCurrent = viewed.lagging().length === 0;
      this.heldSinceMs = isCurrent ? undefined : (this.heldSinceMs ?? Date.now());
      if (latest && this.heldSinceMs !== undefined) {
        if (!(await viewed.answers())) this.heldSinceMs = Date.now();
        if (Date.now() - this.heldSinceMs < HOLD_MS) return latest;
      }
      this.latest = new Moment(inventory, isCurrent);
      return this.latest;
    } catch (error) {
      // The page keeps the last state of a cluster that does not answer, and says so. Other faults are its to show.
      if (latest && !(await viewed.answers())) return latest;
      throw error;
    }
  }
}
