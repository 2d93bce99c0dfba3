import type { Change } from "../../src/kube/cluster.js";
import { keyOf } from "../../src/kube/metadata.js";
import type { Wire } from "./wire.js";

/** One watch: it keeps its order, but can lag, stall, skip ahead as a new list does, and go back. */
export class Stream {
  stalled = false;
  private queue: Change[] = [];
  private delivered: Change[] = [];
  private repeatableFrom = 0;
  private isSent = false;

  constructor(
    private readonly wire: Wire,
    private readonly isPaused: () => boolean,
    private readonly onChange: (change: Change) => void,
    private readonly onListed: (revision: number) => void,
  ) {}

  push(change: Change): void {
    this.queue.push(change);
    this.send();
  }

  private flush(count = this.queue.length): void {
    for (const change of this.queue.splice(0, count)) {
      this.delivered.push(change);
      this.onChange(change);
    }
  }

  /** Hands over a change at once, as a list does. */
  show(change: Change): void {
    this.queue.push(change);
    this.flush();
  }

  /** Loses all but the last word on each name, and even the deletion of one that has come back. */
  lose(listedRevision: number): void {
    const last = new Map(this.queue.map((change) => [keyOf(change.object), change]));
    const known = new Map(this.delivered.map((change) => [keyOf(change.object), change]));
    this.queue = [...last].flatMap(([key, change]) => {
      if (change.type !== "DELETED") return change;
      const seen = known.get(key);
      if (!seen || seen.type === "DELETED") return [];
      const { resourceVersion } = change.object.metadata;
      return { type: "DELETED", object: { ...seen.object, metadata: { ...seen.object.metadata, resourceVersion } } };
    });
    this.stalled = false;
    this.flush();
    this.onListed(listedRevision);
    // No watch goes back past the list that it started from.
    this.repeatableFrom = this.delivered.length;
  }

  repeat(count: number): void {
    this.queue.unshift(...this.delivered.slice(Math.max(this.delivered.length - count, this.repeatableFrom)));
    this.send();
  }

  private send(): void {
    if (this.isSent || this.queue.length === 0) return;
    this.isSent = true;
    this.wire.send({
      isHeld: () => this.stalled || this.isPaused(),
      deliver: () => {
        this.isSent = false;
        // Events come in packets, often several to one.
        this.flush(this.wire.dice.chance(0.5) ? 1 : undefined);
        this.send();
      },
    });
  }
}
