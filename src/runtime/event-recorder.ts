import { type Clock, timestamp } from "../kube/clock.js";
import type { Cluster } from "../kube/cluster.js";
import { messageOf } from "../kube/errors.js";
import { Events } from "../kube/kinds.js";
import type { Log } from "../kube/log.js";
import { keyOf, referenceTo } from "../kube/metadata.js";
import { hasReason } from "../kube/status.js";
import type { Activity } from "./activity.js";
import type { Notice } from "./effects.js";

interface Series {
  count: number;
  writtenAtMs: number;
  /** The key of the stored event, once the writes so far are done. */
  stored: Promise<string | undefined>;
}

const REMEMBERED_SERIES = 4096;
const QUIET_MS = 5000;
const LONGEST_NAME_PREFIX = 230;

/** Writes events in the background, a repeat as a higher count on the first. Losing one fails nothing. */
export class EventRecorder {
  private readonly series = new Map<string, Series>();
  private lastStampNanos = 0n;

  constructor(private readonly ports: { cluster: Cluster; clock: Clock; activity: Activity; log: Log }) {}

  record(source: string, notice: Notice): void {
    const { clock, activity, log } = this.ports;
    const series = this.seriesOf(`${notice.object.metadata.uid} ${notice.reason} ${notice.message}`);
    const count = ++series.count;
    if (clock.now() - series.writtenAtMs < QUIET_MS) return;
    series.writtenAtMs = clock.now();
    activity.begin();
    series.stored = series.stored
      .then((key) => this.write(source, notice, count, key))
      .catch((error) => {
        log.debug({ reason: notice.reason, error: messageOf(error) }, "an event was not recorded");
        return undefined;
      })
      .finally(() => activity.end());
  }

  private seriesOf(identity: string): Series {
    let series = this.series.get(identity);
    if (!series) {
      if (this.series.size >= REMEMBERED_SERIES) this.series.clear();
      series = { count: 0, writtenAtMs: Number.NEGATIVE_INFINITY, stored: Promise.resolve(undefined) };
      this.series.set(identity, series);
    }
    return series;
  }

  private async write(source: string, notice: Notice, count: number, key: string | undefined): Promise<string> {
    const { cluster, clock } = this.ports;
    const lastTimestamp = timestamp(clock.now());
    if (key) {
      try {
        await cluster.patch(Events, key, { type: "merge", body: { count, lastTimestamp } }, { manager: source });
        return key;
      } catch (error) {
        if (!hasReason(error, "NotFound")) throw error;
      }
    }
    const { object, severity, reason, message } = notice;
    const prefix = object.metadata.name.slice(0, LONGEST_NAME_PREFIX).replace(/[-.]+$/, "");
    const event = {
      apiVersion: "v1",
      kind: "Event",
      metadata: { name: `${prefix}.${this.nextStamp()}`, namespace: object.metadata.namespace ?? "default" },
      involvedObject: referenceTo(object),
      type: severity,
      reason,
      message,
      source: { component: source },
      reportingComponent: source,
      firstTimestamp: lastTimestamp,
      lastTimestamp,
      count,
    };
    return keyOf(await cluster.create(Events, event, { manager: source }));
  }

  // Times are kept in whole seconds, so kubectl shows the events of one second in the order of their names.
  private nextStamp(): string {
    const nowNanos = BigInt(Math.floor(this.ports.clock.now())) * 1_000_000n;
    this.lastStampNanos = nowNanos > this.lastStampNanos ? nowNanos : this.lastStampNanos + 1n;
    return this.lastStampNanos.toString(16);
  }
}
