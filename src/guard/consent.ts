import { timestamp } from "../kube/clock.js";
import { matchesGlob } from "../kube/glob.js";
import { annotationOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";

/* The way to go ahead on purpose. Its format is `guard.stowage/v1`: "NAME, NAME until TIME". */

export const CONSENT = "guard.stowage/may-lose";

const OFFERED_MS = 3_600_000;
/** Long enough for a pull request, and too short to be forgotten in git. */
const LONGEST_DAYS = 7;
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
const UNTIL = " until ";

export type Consent = { is: "given"; patterns: string[]; untilMs: number } | { is: "void"; why: string };

export function consentOn(object: KubeObject, nowMs: number): Consent | undefined {
  const text = annotationOf(object, CONSENT)?.trim();
  if (text === undefined) return undefined;
  const at = text.lastIndexOf(UNTIL);
  const time = at < 0 ? "" : text.slice(at + UNTIL.length).trim();
  const untilMs = RFC_3339.test(time) ? Date.parse(time) : Number.NaN;
  if (Number.isNaN(untilMs)) return { is: "void", why: `it does not end in a time, as "until ${offeredEnd(nowMs)}"` };
  if (untilMs <= nowMs) return { is: "void", why: `it expired at ${timestamp(untilMs)}` };
  if (untilMs > nowMs + LONGEST_DAYS * 86_400_000)
    return { is: "void", why: `it ends over ${LONGEST_DAYS} days from now` };
  const patterns = text
    .slice(0, at)
    .split(",")
    .map((pattern) => pattern.trim());
  if (!patterns.every((pattern) => /[^*/\s]/.test(pattern)))
    return { is: "void", why: "it has to name what may be lost" };
  return { is: "given", patterns, untilMs };
}

/** A pattern for claims does not cover a snapshot or a backup, whose names have a word in front. */
export function covers(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => pattern.includes(" ") === name.includes(" ") && matchesGlob(pattern, name));
}

function offeredEnd(nowMs: number): string {
  return timestamp(nowMs + OFFERED_MS);
}

/** The value that consents to these losses for an hour. */
export function consentTo(patterns: readonly string[], nowMs: number): string {
  return `${patterns.join(", ")}${UNTIL}${offeredEnd(nowMs)}`;
}
