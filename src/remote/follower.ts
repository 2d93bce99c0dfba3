import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Change } from "../kube/cluster.js";
import { messageOf } from "../kube/errors.js";
import { type Kind, resourceOf } from "../kube/kinds.js";
import type { Log } from "../kube/log.js";
import { keyOf, withMetadata } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { hasReason, type Status, StatusError } from "../kube/status.js";
import { type Connection, errorOfStatus, refusalOf } from "./connection.js";
import { isExpired, type Listing, listAll, type PagedListOptions } from "./listing.js";
import { collectionPath } from "./paths.js";
import { awaitSilence } from "./silence.js";

type WatchEvent<T extends KubeObject> = Change<T> | { type: "BOOKMARK"; object: T } | { type: "ERROR"; object: Status };

const WATCH_SECONDS = 300;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
const STEADY_WATCH_MS = 1000;
const HEARTBEAT_GRACE_SECONDS = 4;

/** Keeps a listener told of one kind: it lists, watches from there, and lists again when its place is lost. */
export class Follower<T extends KubeObject> {
  private readonly known = new Map<string, T>();
  /** Undefined when only a list can tell what has happened. */
  private resourceVersion?: string;
  private current = true;

  constructor(
    private readonly connection: Connection,
    private readonly kind: Kind<T>,
    private readonly onChange: (change: Change<T>) => void,
    private readonly options: Pick<PagedListOptions, "onProgress" | "namespace" | "keep"> & {
      log: Log;
      signal: AbortSignal;
      onListed?(resourceVersion: string): void;
      /** Told false when a list or a watch fails, and true when one works again. */
      onHealth?(current: boolean): void;
      /**
       * Has the server end each watch after this long, which is the only sign of life that a quiet one can be made to give.
       * After any failure the kind is then current only once it has been listed and watched anew.
       */
      heartbeatSeconds?: number;
    },
  ) {}

  /** Rejects if the first list fails. From then on it keeps trying, until the signal. */
  async start(): Promise<void> {
    await this.relist();
    void this.run();
  }

  private async run(): Promise<void> {
    const { log, signal, heartbeatSeconds } = this.options;
    for (let pauseMs = FIRST_PAUSE_MS; !signal.aborted; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      const startedMs = Date.now();
      try {
        if (this.resourceVersion === undefined) await this.relist();
        if (this.resourceVersion !== undefined)
          await (heartbeatSeconds ? this.watchBriefly(heartbeatSeconds) : this.watch());
      } catch (error) {
        if (signal.aborted) return;
        // Besides expiry, a refusal can mean that the kind is gone, or that etcd was restored to an earlier revision.
        if (error instanceof StatusError || heartbeatSeconds) this.resourceVersion = undefined;
        const fields = { resource: resourceOf(this.kind), error: messageOf(error) };
        log[isExpired(error) ? "debug" : "warn"](fields, "watch interrupted");
        this.setHealth(false);
      }
      if (Date.now() - startedMs > STEADY_WATCH_MS) pauseMs = FIRST_PAUSE_MS;
      await sleep(pauseMs * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
    }
  }

  private async relist(): Promise<void> {
    const { items, resourceVersion } = await listAll(this.connection, this.kind, this.options).catch(
      (error: unknown): Pick<Listing<T>, "items"> & Partial<Listing<T>> => {
        if (hasReason(error, "NotFound")) return { items: [] };
        throw error;
      },
    );
    const uids = new Map(items.map((object) => [keyOf(object), object.metadata.uid]));
    for (const [key, last] of this.known) {
      if (uids.get(key) === last.metadata.uid) continue;
      const deletedBy = resourceVersion ?? last.metadata.resourceVersion;
      this.report({ type: "DELETED", object: withMetadata(last, { resourceVersion: deletedBy }) });
    }
    for (const object of items) {
      const last = this.known.get(keyOf(object));
      if (last?.metadata.resourceVersion === object.metadata.resourceVersion) continue;
      this.report({ type: last ? "MODIFIED" : "ADDED", object });
    }
    this.resourceVersion = resourceVersion;
    if (resourceVersion && !this.options.signal.aborted) this.options.onListed?.(resourceVersion);
    if (!resourceVersion || !this.options.heartbeatSeconds) this.setHealth(true);
  }

  private async watchBriefly(seconds: number): Promise<void> {
    const { signal } = this.options;
    const ending = new AbortController();
    const end = (): void => ending.abort();
    const silence = awaitSilence(seconds + HEARTBEAT_GRACE_SECONDS, () => {
      // Whatever silenced this connection has probably done the same to those that wait in the pool.
      this.connection.closeIdle();
      end();
    });
    signal.addEventListener("abort", end);
    try {
      signal.throwIfAborted();
      await this.watch(seconds, ending.signal, silence.heard);
      ending.signal.throwIfAborted();
    } finally {
      silence.stop();
      signal.removeEventListener("abort", end);
    }
  }

  private async watch(
    timeoutSeconds = Math.round(WATCH_SECONDS * (1 + Math.random())),
    signal = this.options.signal,
    onLine?: () => void,
  ): Promise<void> {
    const response = await this.connection.raw({
      path: collectionPath(this.kind, this.options.namespace),
      query: { watch: true, resourceVersion: this.resourceVersion, allowWatchBookmarks: true, timeoutSeconds },
      idleTimeoutMs: (timeoutSeconds + 30) * 1000,
      signal,
    });
    if (response.statusCode !== 200) throw await refusalOf(response);
    const { keep = (object: KubeObject): KubeObject => object } = this.options;
    try {
      this.setHealth(true);
      for await (const line of createInterface({ input: response })) {
        onLine?.();
        if (line === "") continue;
        const event: WatchEvent<T> = JSON.parse(line);
        if (event.type === "ERROR") throw errorOfStatus(event.object);
        this.resourceVersion = event.object.metadata.resourceVersion;
        if (event.type !== "BOOKMARK") this.report({ type: event.type, object: keep(event.object) as T });
      }
    } finally {
      response.on("error", () => {}).destroy();
    }
  }

  private setHealth(current: boolean): void {
    if (current === this.current || this.options.signal.aborted) return;
    this.current = current;
    this.options.onHealth?.(current);
  }

  private report(change: Change<T>): void {
    if (this.options.signal.aborted) return;
    if (change.type === "DELETED") this.known.delete(keyOf(change.object));
    else this.known.set(keyOf(change.object), change.object);
    this.onChange(change);
  }
}
