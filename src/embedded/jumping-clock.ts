import TinyQueue from "tinyqueue";
import { type Cancel, type Clock, systemClock, type TimerPurpose } from "../kube/clock.js";

interface Timer {
  atMs: number;
  sequence: number;
  callback: (() => void) | undefined;
}

export interface JumpingClockOptions {
  startMs: number;
  /** False for a clock that stands still between jumps. */
  flows: boolean;
  /** Resolves once what the timers so far have set off is done. */
  calm(): Promise<void>;
}

const PURPOSES: readonly TimerPurpose[] = ["deadline", "retry", "routine"];
const TOGETHER_MS = 1000;

function inOrder(a: Timer, b: Timer): number {
  return a.atMs - b.atMs || a.sequence - b.sequence;
}

/** A clock that can be pushed forward. It never runs backwards, even if the system's does. */
export class JumpingClock implements Clock {
  private readonly timers = new Map(PURPOSES.map((purpose) => [purpose, new TinyQueue<Timer>([], inOrder)]));
  private sequence = 0;
  private latestMs: number;
  private offsetMs: number;
  private alarm: { atMs: number; cancel: Cancel } | undefined;
  private firing: Promise<void> | undefined;
  private stopped = false;

  constructor(private readonly options: JumpingClockOptions) {
    this.latestMs = options.startMs;
    this.offsetMs = options.startMs - Date.now();
  }

  now(): number {
    if (this.options.flows) {
      this.offsetMs = Math.max(this.offsetMs, this.latestMs - Date.now());
      this.latestMs = Math.max(this.latestMs, Date.now() + this.offsetMs);
    }
    return this.latestMs;
  }

  at(atMs: number, purpose: TimerPurpose, callback: () => void): Cancel {
    const timer: Timer = { atMs, sequence: this.sequence++, callback };
    this.timers.get(purpose)?.push(timer);
    if (atMs < (this.alarm?.atMs ?? Number.POSITIVE_INFINITY)) this.setAlarm();
    return () => {
      timer.callback = undefined;
    };
  }

  /** When the next timer of one of these purposes is due. Infinite if there is none. */
  nextAtMs(purposes: readonly TimerPurpose[] = PURPOSES): number {
    return (this.stopped ? undefined : this.earliest(purposes)?.peek()?.atMs) ?? Number.POSITIVE_INFINITY;
  }

  /** Moves to a later time, and resolves once every timer due by then has fired. */
  async jumpTo(timeMs: number): Promise<void> {
    await this.firing;
    this.latestMs = Math.max(this.now(), timeMs);
    await this.fireDue();
  }

  stop(): void {
    this.stopped = true;
    this.alarm?.cancel();
  }

  private earliest(purposes: readonly TimerPurpose[]): TinyQueue<Timer> | undefined {
    let best: { queue: TinyQueue<Timer>; timer: Timer } | undefined;
    for (const purpose of purposes) {
      const queue = this.timers.get(purpose);
      while (queue?.length && !queue.peek()?.callback) queue.pop();
      const timer = queue?.peek();
      if (queue && timer && (!best || inOrder(timer, best.timer) < 0)) best = { queue, timer };
    }
    return best?.queue;
  }

  private setAlarm(): void {
    this.alarm?.cancel();
    this.alarm = undefined;
    const atMs = this.nextAtMs();
    if (this.firing || (this.options.flows ? !Number.isFinite(atMs) : atMs > this.now())) return;
    this.alarm = { atMs, cancel: systemClock.at(Date.now() + atMs - this.now(), "routine", () => void this.fireDue()) };
  }

  private fireDue(): Promise<void> {
    this.firing ??= this.fireInOrder().finally(() => {
      this.firing = undefined;
      this.setAlarm();
    });
    return this.firing;
  }

  // After a jump, or a laptop's sleep, an overdue heartbeat has to land before its overdue watchdog looks.
  private async fireInOrder(): Promise<void> {
    for (let first = true; this.nextAtMs() <= this.now(); first = false) {
      if (!first) await this.options.calm();
      const untilMs = Math.min(this.nextAtMs() + TOGETHER_MS, this.now());
      while (this.nextAtMs() <= untilMs) this.earliest(PURPOSES)?.pop()?.callback?.();
    }
  }
}
