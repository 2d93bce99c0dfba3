import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { resourceOf } from "../kube/kinds.js";
import { printable } from "../kube/printable.js";
import type { Watched } from "./watched.js";

const DECISIONS = ["skipped", "harmless", "allowed", "warned", "refused", "would-refuse", "failed-open"] as const;
const FAILURES = ["not-ready", "timeout", "overloaded", "error"] as const;
export type Decision = (typeof DECISIONS)[number];
export type Failure = (typeof FAILURES)[number];

/** No label holds a requester's text. */
export class GuardMetrics {
  private readonly registry = new Registry();
  private readonly registers = [this.registry];
  private readonly seconds = new Histogram({
    name: "stowage_guard_review_duration_seconds",
    help: "How long the guard took over each request, by what it decided.",
    labelNames: ["decision"],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10],
    registers: this.registers,
  });
  private readonly failures = new Counter({
    name: "stowage_guard_failed_open_total",
    help: "Requests that the guard let through because it could not judge them.",
    labelNames: ["reason"],
    registers: this.registers,
  });
  private readonly ready = this.gauge("ready", "1 once the guard has read the cluster.", ["mode"]);
  private readonly behind = this.gauge("behind", "1 while a watch of the guard's is failing.", []);
  private readonly unread = this.gauge("resource_unread", "A resource that the guard cannot follow.", ["resource"]);

  constructor() {
    // A series that starts at 1 shows no increase.
    for (const decision of DECISIONS) this.seconds.zero({ decision });
    for (const reason of FAILURES) this.failures.inc({ reason }, 0);
  }

  count(decision: Decision, seconds: number, failure?: Failure): void {
    this.seconds.observe({ decision }, seconds);
    if (failure) this.failures.inc({ reason: failure });
  }

  /** `watched` is undefined until the cluster has been read. */
  render(mode: string, watched: Watched | undefined): Promise<string> {
    this.ready.set({ mode }, Number(watched !== undefined));
    this.behind.set(Number(watched?.isBehind ?? false));
    this.unread.reset();
    for (const kind of watched?.unread() ?? []) this.unread.set({ resource: printable(resourceOf(kind)) }, 1);
    return this.registry.metrics();
  }

  private gauge(name: string, help: string, labelNames: string[]): Gauge {
    return new Gauge({ name: `stowage_guard_${name}`, help, labelNames, registers: this.registers });
  }
}
