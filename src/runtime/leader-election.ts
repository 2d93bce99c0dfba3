import { type Clock, microTimestamp } from "../kube/clock.js";
import type { Cluster } from "../kube/cluster.js";
import { messageOf } from "../kube/errors.js";
import { Leases } from "../kube/kinds.js";
import type { Log } from "../kube/log.js";
import { keyFor } from "../kube/metadata.js";
import type { Lease } from "../kube/objects.js";
import { hasReason } from "../kube/status.js";

export interface ElectionOptions {
  cluster: Pick<Cluster, "get" | "create" | "update">;
  clock: Clock;
  namespace: string;
  name: string;
  identity: string;
  log: Log;
  /** Called with true on winning the lease, and with false once it can no longer be counted on. */
  onChange(leading: boolean): void;
}

const LEASE_SECONDS = 15;
/** A leader that cannot renew steps down this soon, well before anyone else may take over. */
const RENEW_DEADLINE_MS = 10_000;
const PERIOD_MS = 2000;

/**
 * Campaigns for a Lease until stopped, and again after losing it. A rival's lease counts as expired
 * once it has stood unchanged for its duration on our own clock, so clocks need not agree.
 */
export class LeaderElection {
  private held?: Lease;
  private leading = false;
  private stopped = false;
  private seen = { resourceVersion: "", atMs: 0 };
  private round = Promise.resolve();
  private cancelRound = (): void => {};
  private cancelDeadline = (): void => {};

  constructor(private readonly options: ElectionOptions) {}

  /** Rejects if the lease may not be had at all, for want of a permission or of its namespace. */
  async start(): Promise<void> {
    await this.campaign().catch((error) => {
      if (hasReason(error, "Forbidden", "Unauthorized", "NotFound", "Invalid")) throw error;
      this.report(error);
    });
    this.scheduleRound();
  }

  /** Hands the lease over at once. Call it only when the work that it guards has ended. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.cancelRound();
    await this.round;
    this.cancelDeadline();
    if (!this.held || !this.leading) return;
    const released = { ...this.held, spec: { ...this.held.spec, holderIdentity: "" } };
    await this.options.cluster.update(Leases, released).catch((error) => this.report(error));
  }

  private scheduleRound(): void {
    const { clock } = this.options;
    if (this.stopped) return;
    this.cancelRound = clock.at(clock.now() + PERIOD_MS, "routine", () => {
      this.round = this.campaign()
        .catch((error) => this.report(error))
        .then(() => this.scheduleRound());
    });
  }

  private async campaign(): Promise<void> {
    const { cluster, clock, namespace, name, identity } = this.options;
    const startedMs = clock.now();
    const lease = await cluster.get(Leases, keyFor(namespace, name));
    if (lease && this.isRivals(lease)) return this.become(false);

    const renewTime = microTimestamp(startedMs);
    const takeover = { acquireTime: renewTime, leaseTransitions: lease ? (lease.spec?.leaseTransitions ?? 0) + 1 : 0 };
    const tenure = lease?.spec?.holderIdentity === identity ? lease.spec : takeover;
    const spec = { ...tenure, holderIdentity: identity, leaseDurationSeconds: LEASE_SECONDS, renewTime };
    const draft = { apiVersion: Leases.apiVersion, kind: Leases.kind, metadata: { namespace, name }, spec };
    this.held = await (lease ? cluster.update(Leases, { ...lease, spec }) : cluster.create(Leases, draft));

    const deadlineMs = startedMs + RENEW_DEADLINE_MS;
    this.cancelDeadline();
    this.cancelDeadline = clock.at(deadlineMs, "routine", () => this.become(false));
    this.become(clock.now() < deadlineMs);
  }

  private isRivals({ metadata: { resourceVersion }, spec }: Lease): boolean {
    const { clock, identity } = this.options;
    if (resourceVersion !== this.seen.resourceVersion) this.seen = { resourceVersion, atMs: clock.now() };
    if (!spec?.holderIdentity || spec.holderIdentity === identity) return false;
    return clock.now() < this.seen.atMs + (spec.leaseDurationSeconds ?? LEASE_SECONDS) * 1000;
  }

  private become(leading: boolean): void {
    if (leading === this.leading) return;
    this.leading = leading;
    const { log, name, identity, onChange } = this.options;
    log.info({ lease: name, identity }, leading ? "became the leader" : "is no longer the leader");
    if (!this.stopped) onChange(leading);
  }

  private report(error: unknown): void {
    const level = hasReason(error, "Conflict", "AlreadyExists") ? "debug" : "warn";
    this.options.log[level]({ lease: this.options.name, error: messageOf(error) }, "cannot update the lease");
  }
}
