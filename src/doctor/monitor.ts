import { kindsWithBackups } from "../backups/kinds.js";
import { Following, type FollowOptions } from "../inventory/follow.js";
import type { Inventory } from "../inventory/inventory.js";
import { blankInventoryOn, inventoryOn } from "../inventory/on-cluster.js";
import type { Cluster } from "../kube/cluster.js";
import { messageOf } from "../kube/errors.js";
import { Claims, ConfigMaps, groupKindOf, type Kind, Pods, Services, Snapshots, StatefulSets } from "../kube/kinds.js";
import type { PersistentVolumeClaim } from "../kube/objects.js";
import { claimKeysOf } from "../kube/pods.js";
import type { Tool } from "../tools/tool.js";
import { kindsWithSigns, TOPICS } from "../verdict/standing/signs.js";
import { customKindsOf, needsSearch, readNamers } from "../verdict/standing/use.js";
import { findDepartures, kindsWithDepartures } from "./departures.js";
import { DIAGNOSED_KINDS } from "./kinds.js";

const SEARCH_LASTS_MS = 60_000;

interface MonitorOptions extends FollowOptions {
  tools?: Tool[];
  /** Watches the kinds of operators, GitOps tools and backups, which are otherwise listed with each search. */
  watchesTools?: boolean;
}

/**
 * Keeps what the checks read current, for the metrics and the page. The kinds that could name an orphan are too many
 * to watch, so they are listed when a claim calls for it, and kept for a minute.
 */
export class Monitor {
  private readonly following: Following;
  private searched = { uids: new Set<string>(), untilMs: 0 };
  private readonly toolKinds = new Set<Kind>();
  private refreshing: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: MonitorOptions = {},
  ) {
    this.following = new Following(cluster, options);
    if (options.tools) this.inventory.tools = options.tools;
  }

  get inventory(): Inventory {
    return this.following.inventory;
  }

  /** Call it before each diagnosis. It never rejects: what fails stays unread. */
  refresh(): Promise<void> {
    this.refreshing ??= this.following
      .follow([...DIAGNOSED_KINDS, ...this.toolKinds])
      .then(() => this.search())
      .finally(() => {
        this.refreshing = undefined;
      });
    return this.refreshing;
  }

  failureOf(kind: Kind): unknown {
    return this.following.failureOf(kind);
  }

  lagging(): Kind[] {
    return this.following.lagging();
  }

  close(): void {
    this.following.close();
  }

  private candidates(): PersistentVolumeClaim[] {
    return this.inventory.view.all(Claims).filter((claim) => needsSearch(claim, this.inventory));
  }

  /** Without ConfigMaps no claim is called an orphan. */
  private forgetSearch(): void {
    this.inventory.adopt(blankInventoryOn(this.cluster), [ConfigMaps]);
  }

  /** What names a claim that has only now lost its last user may be newer than the last search. */
  private forgetIfOutrun(claims: PersistentVolumeClaim[]): boolean {
    const isOutrun = claims.some(({ metadata }) => !this.searched.uids.has(metadata.uid));
    if (isOutrun) this.forgetSearch();
    return isOutrun;
  }

  /** Besides these, the owners of pods and workloads, and the kinds that tell where a driver keeps its copies. */
  private async watchTools(newer: Inventory, kinds: Kind[]): Promise<void> {
    const { inventory } = this;
    inventory.learn(newer.facts.apis);
    const users = [
      ...inventory.view.all(Pods).filter((pod) => claimKeysOf(pod).length > 0),
      ...inventory.view.all(StatefulSets),
    ];
    const names = new Set([
      ...[...kinds, ...users.flatMap(({ metadata }) => metadata.ownerReferences ?? [])].map(groupKindOf),
      ...inventory.drivers.inUse().flatMap(({ driver }) => Object.values(driver.with).map(({ kind }) => kind)),
    ]);
    for (const kind of customKindsOf(inventory)) {
      if (!names.has(groupKindOf(kind)) || this.toolKinds.has(kind) || DIAGNOSED_KINDS.includes(kind)) continue;
      // A watch never tells of the end of what an earlier search has listed.
      inventory.adopt(blankInventoryOn(this.cluster), [kind]);
      this.toolKinds.add(kind);
    }
    await this.following.follow([...this.toolKinds]);
  }

  private async search(): Promise<void> {
    const claims = this.candidates();
    const uids = new Set(claims.map(({ metadata }) => metadata.uid));
    const isDue = this.forgetIfOutrun(claims) || Date.now() >= this.searched.untilMs;
    this.searched = { uids, untilMs: this.searched.untilMs };
    if (!isDue) return;
    try {
      const newer = Object.assign(await inventoryOn(this.cluster), { tools: this.inventory.tools });
      const owners = [...this.inventory.view.all(Claims), ...this.inventory.view.all(Snapshots)].flatMap(
        ({ metadata }) => metadata.ownerReferences ?? [],
      );
      const ownerKinds = new Set(owners.map(groupKindOf));
      const owning = customKindsOf(newer).filter((kind) => ownerKinds.has(groupKindOf(kind)));
      const telling = [...kindsWithSigns(TOPICS, newer), ...kindsWithDepartures(newer), ...kindsWithBackups(newer)];
      // A backup may be kept by a server within the cluster.
      const servers = kindsWithBackups(newer).length > 0 ? [Services] : [];
      const { watchesTools } = this.options;
      if (watchesTools) await this.watchTools(newer, [...owning, ...telling]);
      const watched = new Set([...this.toolKinds].map(groupKindOf));
      const unwatched = (kinds: Kind[]): Kind[] => kinds.filter((kind) => !watched.has(groupKindOf(kind)));
      await newer.read(unwatched([...owning, ...telling, ...servers]), undefined, { orByNamespace: false });
      await readNamers(claims, newer);
      const custom = unwatched([...customKindsOf(this.inventory), ...customKindsOf(newer)]);
      this.inventory.adopt(newer, [ConfigMaps, ...servers, ...custom]);
      if (watchesTools) await this.inventory.drivers.readSettings();
      await findDepartures(this.inventory);
      this.searched.untilMs = Date.now() + SEARCH_LASTS_MS;
      this.forgetIfOutrun(this.candidates());
      this.options.onChange?.();
    } catch (error) {
      this.options.log?.warn({ error: messageOf(error) }, "the search for what names a claim failed");
      this.searched.untilMs = 0;
      this.forgetSearch();
    }
  }
}
