import { setTimeout as sleep } from "node:timers/promises";
import { AggregatorRegistry } from "prom-client";
import { SURVEYED_KINDS, Survey } from "../doctor/survey.js";
import type { Cluster } from "../kube/cluster.js";
import { UserError } from "../kube/errors.js";
import { Claims, type Kind, resourceOf } from "../kube/kinds.js";
import { keyOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { answers } from "../kube/probe.js";
import { hasReason } from "../kube/status.js";
import { gauge } from "./family.js";
import { healthFamilies } from "./health.js";
import { objectFamilies } from "./objects.js";
import { type Work, workFamilies } from "./operations.js";

const RETRY_MS = 60_000;
/** Less than Prometheus' default timeout, so that an API server that hangs does not take the other series with it. */
const PATIENCE_MS = 4000;

/** Turns a cluster, which it follows and never writes to, into Prometheus' text format. */
export class Exporter {
  private readonly followed = new Map<Kind, Map<string, KubeObject>>();
  private following: Promise<Map<Kind, unknown>> | undefined;
  private nextTryMs = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly work?: Work,
    private readonly now: () => number = Date.now,
  ) {}

  /** Loads the cluster ahead of the first scrape. Rejects if not even its claims can be read. */
  async start(): Promise<void> {
    const failure = (await this.follow()).get(Claims);
    if (failure)
      throw hasReason(failure, "Forbidden")
        ? new UserError("this user may not list and watch claims in all namespaces")
        : failure;
  }

  async scrape(): Promise<string> {
    const patience = sleep(PATIENCE_MS, false, { ref: false });
    const [reachable] = await Promise.all([
      Promise.race([answers(this.cluster), patience]),
      Promise.race([this.follow(), patience]),
    ]);
    const objects = [...this.followed.values()].flatMap((byKey) => [...byKey.values()]);
    const survey = new Survey(objects, {
      from: "cluster",
      nowMs: this.now(),
      wasRead: (kind) => this.followed.has(kind),
    });
    const readable = SURVEYED_KINDS.map((kind) => ({
      labels: { resource: resourceOf(kind) },
      value: Number(this.followed.has(kind)),
    }));
    const families = [
      gauge(
        "stowage_api_reachable",
        "Whether the API server answers. While it does not, the other series show its last state.",
        [{ labels: {}, value: Number(reachable) }],
      ),
      gauge(
        "stowage_resource_readable",
        "Whether a resource is being followed. Series that depend on one that is not are left out.",
        readable,
      ),
      ...objectFamilies(survey),
      ...healthFamilies(survey),
      ...(this.work ? workFamilies(this.work) : []),
    ];
    // This is prom-client's way to make a registry from plain values.
    return AggregatorRegistry.aggregate([families.map((family) => ({ ...family, aggregator: "first" }))]).metrics();
  }

  /** Follows each kind that it does not yet, at most once a minute, and gives the failures. */
  private follow(): Promise<Map<Kind, unknown>> {
    if (this.following && Date.now() < this.nextTryMs) return this.following;
    this.nextTryMs = Number.POSITIVE_INFINITY;
    const failures = new Map<Kind, unknown>();
    const tries = SURVEYED_KINDS.filter((kind) => !this.followed.has(kind)).map((kind) => {
      const byKey = new Map<string, KubeObject>();
      return this.cluster
        .follow(kind, ({ type, object }) =>
          type === "DELETED" ? byKey.delete(keyOf(object)) : byKey.set(keyOf(object), object),
        )
        .then(
          () => this.followed.set(kind, byKey),
          (error) => failures.set(kind, error),
        );
    });
    this.following = Promise.all(tries).then(() => {
      this.nextTryMs = Date.now() + RETRY_MS;
      return failures;
    });
    return this.following;
  }
}
