import type { Timestamp } from "./objects.js";

/**
 * Why a timer exists, which decides whether a clock that jumps ahead stops for it.
 * - `deadline`: something will change then. Both settling and advancing stop for it.
 * - `retry`: a failed step is tried again. Only advancing stops for it.
 * - `routine`: heartbeats and housekeeping. It fires once, late, wherever the clock next stops.
 */
export type TimerPurpose = "deadline" | "retry" | "routine";
export type Cancel = () => void;

export interface Clock {
  /** Milliseconds since 1970. Never decreases. */
  now(): number;
  /** Calls back once, no earlier than `timeMs`. A timer does not keep the process alive. */
  at(timeMs: number, purpose: TimerPurpose, callback: () => void): Cancel;
}

// Every write asks for the time, and most ask within the same second.
let latest = { second: Number.NaN, text: "" };

/** The time in whole seconds, as objects hold it. */
export function timestamp(timeMs: number): Timestamp {
  const second = Math.floor(timeMs / 1000);
  if (second !== latest.second) latest = { second, text: `${new Date(timeMs).toISOString().slice(0, 19)}Z` };
  return latest.text;
}

/** The time in microseconds, as leases hold it. */
export function microTimestamp(timeMs: number): Timestamp {
  return `${new Date(timeMs).toISOString().slice(0, 23)}000Z`;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  at(timeMs, _purpose, callback) {
    const arm = (): NodeJS.Timeout =>
      setTimeout(check, Math.min(Math.max(timeMs - Date.now(), 0), LONGEST_TIMEOUT_MS)).unref();
    const check = (): void => {
      if (Date.now() >= timeMs) callback();
      else timeout = arm();
    };
    let timeout = arm();
    return () => clearTimeout(timeout);
  },
};
