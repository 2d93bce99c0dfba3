import type { Doubt, Evidence, Scope } from "../../verdict/doubts/doubt.js";
import type { Fork } from "../../verdict/fork/fork.js";
import type { ResourceChange } from "./read.js";

/** What an apply has left open so far. */
export class Apply {
  readonly doubts: ((evidence: Evidence) => Doubt[] | Promise<Doubt[]>)[] = [];
  readonly limits: string[] = [];
  /** The changes that would fail, or wait until their time is up. */
  readonly failed = new Set<ResourceChange>();

  constructor(
    readonly fork: Fork,
    readonly onOutput: (text: string) => void,
  ) {}

  doubt({ address }: ResourceChange, why: string, scope?: (evidence: Evidence) => Scope): void {
    this.doubts.push((evidence) => [{ why: `${address}: ${why}`, scope: scope?.(evidence) }]);
  }

  fail(change: ResourceChange, how: string): void {
    this.failed.add(change);
    this.limits.push(`${change.address} ${how}`);
    this.onOutput(`${change.address} ${how}\n`);
  }
}
