import type { Change, Cluster } from "../kube/cluster.js";
import { messageOf } from "../kube/errors.js";
import { type Kind, resourceOf } from "../kube/kinds.js";
import type { Log } from "../kube/log.js";
import type { KubeObject } from "../kube/objects.js";
import { hasReason } from "../kube/status.js";
import { RemoteCluster } from "../remote/remote-cluster.js";
import { type Inventory, trimming } from "./inventory.js";
import { blankInventoryOn } from "./on-cluster.js";

const RETRY_REFUSED_MS = 60_000;
const RETRY_FAILED_MS = 2000;

export interface FollowOptions {
  /** With no change, it is the health of a watch that has changed. */
  onChange?(change?: Change): void;
  heartbeatSeconds?: number;
  log?: Log;
  /** The inventory to keep current. By default, one that asks the cluster for whatever is not followed. */
  inventory?: Inventory;
  /** What is kept of each object of a remote cluster. By default, its trimmed form. */
  keep?(object: KubeObject): KubeObject;
}

/** Keeps one inventory current from watches. A kind is unread until it is listed, and while its watch fails. */
export class Following {
  readonly inventory: Inventory;
  private readonly source: Cluster;
  private readonly started = new Map<Kind, Promise<void>>();
  private readonly failures = new Map<Kind, { error: unknown; retryAtMs: number }>();
  private readonly interrupted = new Set<Kind>();
  private readonly stops: (() => void)[] = [];
  private isClosed = false;

  constructor(
    cluster: Cluster,
    private readonly options: FollowOptions = {},
  ) {
    this.inventory = options.inventory ?? blankInventoryOn(cluster);
    const onHealth = (kind: Kind, current: boolean): void => this.mark(kind, current);
    const { log, keep = trimming, heartbeatSeconds } = options;
    // The objects of a cluster in this process are shared, so a trimmed copy would only add to them.
    this.source =
      cluster instanceof RemoteCluster
        ? new RemoteCluster(cluster.connection, { log, keep, onHealth, heartbeatSeconds })
        : cluster;
  }

  /** Starts on each kind that is not followed yet, unless it failed only just now. It never rejects. */
  async follow(kinds: readonly Kind[]): Promise<void> {
    for (const kind of kinds) {
      const isDue = Date.now() >= (this.failures.get(kind)?.retryAtMs ?? 0);
      if (!this.started.has(kind) && isDue && !this.isClosed) this.started.set(kind, this.start(kind));
    }
    await Promise.all(kinds.map((kind) => this.started.get(kind)));
  }

  /** Why a kind could not be listed, if it has never been. */
  failureOf(kind: Kind): unknown {
    return this.failures.get(kind)?.error;
  }

  /** The kinds whose list or watch is failing, apart from those that the user was never allowed to list. */
  lagging(): Kind[] {
    const unlisted = [...this.failures].filter(([, { error }]) => !hasReason(error, "Forbidden"));
    return [...this.interrupted, ...unlisted.map(([kind]) => kind)];
  }

  /** Ends the watches, and leaves the cluster open. */
  close(): void {
    this.isClosed = true;
    for (const stop of this.stops.splice(0)) stop();
  }

  private async start(kind: Kind): Promise<void> {
    try {
      this.stops.push(await this.source.follow(kind, (change) => this.take(change)));
      this.failures.delete(kind);
      this.mark(kind, true);
      if (this.isClosed) this.close();
    } catch (error) {
      const isRefused = hasReason(error, "Forbidden");
      if (!isRefused) this.options.log?.warn({ resource: resourceOf(kind), error: messageOf(error) }, "list failed");
      this.failures.set(kind, { error, retryAtMs: Date.now() + (isRefused ? RETRY_REFUSED_MS : RETRY_FAILED_MS) });
      this.started.delete(kind);
      this.inventory.lists.markRefused(kind);
    }
  }

  private take(change: Change): void {
    if (change.type === "DELETED") this.inventory.remove(change.object);
    else this.inventory.put(change.object);
    this.options.onChange?.(change);
  }

  private mark(kind: Kind, current: boolean): void {
    if (current) this.interrupted.delete(kind);
    else this.interrupted.add(kind);
    if (current) this.inventory.lists.markRead(kind);
    else this.inventory.lists.markRefused(kind);
    this.options.onChange?.();
  }
}
