import { DIAGNOSED_KINDS } from "../doctor/kinds.js";
import { factsOf } from "../inventory/from-cluster.js";
import type { Inventory } from "../inventory/inventory.js";
import { blankInventoryOn } from "../inventory/on-cluster.js";
import type { Change } from "../kube/cluster.js";
import { Events, groupKindOf } from "../kube/kinds.js";
import type { RemoteCluster } from "../remote/remote-cluster.js";
import type { Tool } from "../tools/tool.js";

const COPIED = DIAGNOSED_KINDS.filter((kind) => kind !== Events);
const COPIED_NAMES = new Set(COPIED.map(groupKindOf));

/**
 * A second inventory of what the watches hold, so that a what-if need not list the whole cluster. It shares their objects,
 * holds still while it is lent, and reads any other kind anew each time.
 */
export class WorkingCopy {
  private readonly inventory: Inventory;
  /** The changes that have come since it was lent. */
  private waiting: Change[] | undefined;

  constructor(
    private readonly cluster: RemoteCluster,
    tools: Tool[],
  ) {
    this.inventory = Object.assign(blankInventoryOn(cluster), { tools });
  }

  take(change: Change): void {
    if (!COPIED_NAMES.has(groupKindOf(change.object))) return;
    if (this.waiting) this.waiting.push(change);
    else if (change.type === "DELETED") this.inventory.remove(change.object);
    else this.inventory.put(change.object);
  }

  /** Every watch of `watched` has to be current. */
  async lend<T>(watched: Inventory, use: (inventory: Inventory) => Promise<T>): Promise<T> {
    const { inventory } = this;
    const followed = COPIED.filter((kind) => watched.lists.has(kind));
    for (const kind of COPIED) inventory.lists.copy(kind, watched.lists);
    const waiting: Change[] = [];
    this.waiting = waiting;
    try {
      const { version, apis } = await factsOf(this.cluster.connection);
      inventory.facts.version = version;
      inventory.learn(apis);
      return await use(inventory);
    } finally {
      inventory.forgetAllBut(followed);
      this.waiting = undefined;
      for (const change of waiting) this.take(change);
    }
  }
}
