import { Following } from "../inventory/follow.js";
import { factsOf } from "../inventory/from-cluster.js";
import { Inventory } from "../inventory/inventory.js";
import { ACCESS_KINDS, CLUSTER_WAVE, NAMESPACE_WAVES } from "../inventory/kinds.js";
import { packing } from "../inventory/packed.js";
import { messageOf } from "../kube/errors.js";
import * as kinds from "../kube/kinds.js";
import { groupKindOf, groupOf, isCustom, type Kind } from "../kube/kinds.js";
import type { Log } from "../kube/log.js";
import type { RemoteCluster } from "../remote/remote-cluster.js";
import type { Tool } from "../tools/tool.js";

/** Without these, no verdict is worth giving. */
const ESSENTIAL: Kind[] = [kinds.Volumes, kinds.Claims, kinds.Pods, kinds.StatefulSets, kinds.Namespaces];
/** Kubernetes' own kinds that a verdict reads. Secrets are not among them. */
const BUILT_IN = new Set(
  [
    ...CLUSTER_WAVE,
    ...NAMESPACE_WAVES.flat(),
    ...ACCESS_KINDS,
    kinds.Nodes,
    kinds.Namespaces,
    kinds.ConfigMaps,
    kinds.Services,
    kinds.Definitions,
  ].map(groupKindOf),
);

/** The guard's copy of the cluster. It reads nothing on demand, so a verdict costs the API server no list. */
export class Watched {
  /** Each kind that the cluster serves, by `resourceOf`. */
  private readonly byResource = new Map<string, Kind>();
  private groups = new Set<string>();
  private readonly following: Following;
  private readonly listed = new Set<Kind>();
  private learning: Promise<void> | undefined;

  private constructor(
    private readonly cluster: RemoteCluster,
    readonly inventory: Inventory,
    private readonly log: Log,
  ) {
    this.following = new Following(cluster, { inventory, keep: packing, log });
  }

  /** Learns what the cluster serves. Nothing is listed until `refresh`. */
  static async of(cluster: RemoteCluster, tools: Tool[], log: Log): Promise<Watched> {
    const inventory = Object.assign(new Inventory(await factsOf(cluster.connection)), { tools });
    return new Watched(cluster, inventory, log);
  }

  /** Follows the kinds that are new, or could not be listed before. It never rejects. */
  refresh(): Promise<void> {
    this.learning ??= this.learn()
      .catch((error) => this.log.warn({ error: messageOf(error) }, "cannot learn what the cluster serves"))
      .finally(() => {
        this.learning = undefined;
      });
    return this.learning;
  }

  /** By the name that `resourceOf` gives it. */
  kindOf(resource: string): Kind | undefined {
    return this.byResource.get(resource);
  }

  /** A tool with no kinds of its own may be anywhere. */
  installedTools(): Tool[] {
    return this.inventory.tools.filter(
      ({ groups }) => groups.length === 0 || groups.some((group) => this.groups.has(group)),
    );
  }

  /** Why the guard cannot start to judge, if it cannot. */
  whyUnusable(): string | undefined {
    const kind = ESSENTIAL.find((each) => !this.listed.has(each));
    return kind && `cannot list ${kind.plural}: ${messageOf(this.following.failureOf(kind) ?? "there is no answer")}`;
  }

  /** The kinds that are wanted and are not current: they may not be listed, or their watch is failing. */
  unread(): Kind[] {
    return this.wanted().filter((kind) => this.inventory.extentOf(kind) !== "full");
  }

  /** Whether a kind that was followed has fallen behind. */
  get isBehind(): boolean {
    return [...this.listed].some((kind) => this.inventory.extentOf(kind) !== "full");
  }

  close(): void {
    this.following.close();
  }

  private wanted(): Kind[] {
    const { inventory } = this;
    return inventory.servedKinds().filter((kind) => {
      const name = groupKindOf(kind);
      return isCustom(kind) ? !inventory.tools.some((tool) => tool.isHarmless(name)) : BUILT_IN.has(name);
    });
  }

  private async learn(): Promise<void> {
    const { inventory, following } = this;
    const { version, apis } = await factsOf(this.cluster.connection);
    inventory.facts.version = version;
    inventory.learn(apis);
    for (const { apiVersion, kind, plural, namespaced } of apis?.resources ?? []) {
      const served = { apiVersion, kind, plural, namespaced };
      if (!plural.includes("/")) this.byResource.set(kinds.resourceOf(served), served);
    }
    this.groups = new Set(apis?.resources.map(({ apiVersion }) => groupOf(apiVersion)));
    // One list at a time, as the replicas of a workload share their trimmed parts only when they arrive together.
    for (const kind of this.wanted()) {
      await following.follow([kind]);
      if (inventory.lists.has(kind)) this.listed.add(kind);
    }
    await inventory.drivers.readSettings();
  }
}
