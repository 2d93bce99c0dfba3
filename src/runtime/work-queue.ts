import type { Cancel, Clock, TimerPurpose } from "../kube/clock.js";
import type { Activity } from "./activity.js";

/** How one look at a key ended. `stale` means that it lost a race, and a second look will see why. */
export interface Outcome {
  failure?: "stale" | "error";
  wake?: { atMs: number; purpose: TimerPurpose };
}

export interface WorkQueueOptions {
  clock: Clock;
  activity: Activity;
  concurrency: number;
  defer(turn: () => void): void;
  /** Never rejects. */
  work(key: string): Outcome | Promise<Outcome>;
}

const PROMPT_RETRIES = 4;
const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 120_000;

/** Keys waiting to be looked at. A key added many times is worked on once, and never twice at once. */
export class WorkQueue {
  private waiting = new Set<string>();
  private readonly running = new Set<string>();
  private readonly changedWhileRunning = new Set<string>();
  private readonly failures = new Map<string, number>();
  private readonly timers = new Map<string, Cancel>();
  private drainScheduled = false;
  private stopped = false;

  constructor(private readonly options: WorkQueueOptions) {}

  get depth(): number {
    return this.waiting.size;
  }

  add(key: string): void {
    if (this.running.has(key)) {
      this.changedWhileRunning.add(key);
    } else {
      this.waiting.add(key);
      this.scheduleDrain();
    }
  }

  /** Cuts short the backoff of every key that failed. */
  retryNow(): void {
    for (const key of this.failures.keys()) if (!this.running.has(key)) this.add(key);
  }

  stop(): void {
    this.stopped = true;
    for (const cancel of this.timers.values()) cancel();
  }

  // One drain for each turn of the event loop: a burst of changes becomes one look, and sockets get their turn.
  private scheduleDrain(): void {
    if (this.drainScheduled || this.stopped) return;
    this.drainScheduled = true;
    this.options.activity.begin();
    this.options.defer(() => {
      this.drainScheduled = false;
      this.drain();
      this.options.activity.end();
    });
  }

  private drain(): void {
    const due = this.waiting;
    this.waiting = new Set();
    for (const key of due) {
      if (this.stopped) return;
      if (this.running.size >= this.options.concurrency) break;
      due.delete(key);
      this.start(key);
    }
    for (const key of this.waiting) due.add(key);
    this.waiting = due;
  }

  private start(key: string): void {
    this.timers.get(key)?.();
    this.timers.delete(key);
    this.waiting.delete(key);
    this.running.add(key);
    const outcome = this.options.work(key);
    if (!(outcome instanceof Promise)) {
      this.finish(key, outcome);
      return;
    }
    this.options.activity.begin();
    void outcome.then((result) => {
      this.finish(key, result);
      if (this.waiting.size > 0) this.scheduleDrain();
      this.options.activity.end();
    });
  }

  private finish(key: string, { failure, wake }: Outcome): void {
    this.running.delete(key);
    const failures = failure ? (this.failures.get(key) ?? 0) + 1 : 0;
    if (failure) this.failures.set(key, failures);
    else this.failures.delete(key);

    if (this.changedWhileRunning.delete(key) || (failure === "stale" && failures <= PROMPT_RETRIES)) {
      this.add(key);
      return;
    }
    const doublings = failures - 1 - (failure === "stale" ? PROMPT_RETRIES : 0);
    const retryAtMs = this.options.clock.now() + Math.min(FIRST_BACKOFF_MS * 2 ** doublings, LONGEST_BACKOFF_MS);
    if (failure && !(wake && wake.atMs < retryAtMs)) this.addAt(key, retryAtMs, "retry");
    else if (wake) this.addAt(key, wake.atMs, wake.purpose);
  }

  private addAt(key: string, atMs: number, purpose: TimerPurpose): void {
    if (!this.stopped)
      this.timers.set(
        key,
        this.options.clock.at(atMs, purpose, () => this.add(key)),
      );
  }
}
