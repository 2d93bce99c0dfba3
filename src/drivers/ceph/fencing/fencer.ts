import pLimit, { type LimitFunction } from "p-limit";
import { timestamp } from "../../../kube/clock.js";
import type { Cluster } from "../../../kube/cluster.js";
import { DriverError } from "../../../kube/driver.js";
import { CephClients, type Fence, Fences } from "../../../kube/fence.js";
import { sameJson } from "../../../kube/json.js";
import { Nodes } from "../../../kube/kinds.js";
import type { Log } from "../../../kube/log.js";
import { hasReason } from "../../../kube/status.js";
import { type LiftVerdict, liftVerdict, nodesConcerned } from "../../../rules/fences.js";
import type { CephKind } from "../config.js";
import type { Session } from "../session.js";
import { parseCidr } from "./addresses.js";
import { awaitOsds, changeBlocklist, expiryOf, FENCE_SECONDS, type OsdMap, readOsdMap } from "./blocklist.js";
import { checkCanFence, checkCanLift } from "./capabilities.js";
import { evictClients } from "./eviction.js";

export interface FenceOrder extends Pick<Fence["spec"], "cidr" | "node" | "bootIDs" | "secretRef"> {
  /** The CephFS file system whose clients to evict. Absent means all of them. */
  fileSystem?: string;
}

/** Longer than a lift can take, whose two commands each have a minute. */
const LIFT_LEASE_MS = 150_000;
const CLOCK_SKEW_MS = 86_400_000;
const RACES_RUN = 5;

export function fenceName(fsid: string, cidr: string, of: "node" | "network"): string {
  return `${of}-${cidr.replace(/\W/g, "-")}-${fsid.slice(0, 8)}`;
}

function lastsFrom(startMs: number, until: string): boolean {
  return Date.parse(until) >= startMs + FENCE_SECONDS * 1000 - CLOCK_SKEW_MS;
}

/** Whether the entry that the record names is there, and is the one that was made for it. */
function hasOwnEntry({ spec, metadata }: Fence, map: OsdMap): boolean {
  const until = expiryOf(map, spec);
  if (until === undefined) return false;
  return spec.until === undefined ? lastsFrom(Date.parse(metadata.creationTimestamp), until) : until === spec.until;
}

/** Ceph keeps an existing entry's expiry, and the entry is not ours to replace. A host can go on either list. */
function freeList(cidr: string, forNode: boolean, map: OsdMap): Fence["spec"]["list"] {
  const others = parseCidr(cidr).isHost ? (["address"] as const) : [];
  const lists = forNode ? [...others, "range" as const] : ["range" as const, ...others];
  const free = lists.find((list) => expiryOf(map, { cidr, list }) === undefined);
  if (free) return free;
  throw new DriverError(
    "FailedPrecondition",
    `someone else has blocklisted ${cidr}, and may lift that at any time; remove that entry`,
  );
}

function refuseWhileLifting({ spec, status }: Fence): void {
  const leftMs = Date.parse(status?.liftingUntil ?? "") - Date.now();
  if (leftMs > 0 && leftMs < 2 * LIFT_LEASE_MS)
    throw new DriverError("Aborted", `the fence on ${spec.cidr} is being lifted`);
}

/**
 * Keeps Ceph's blocklist and the Fence records in step. The record is written first and deleted last,
 * so a crash leaves no entry of ours unrecorded. Several processes may fence and lift at once: each
 * writes the record at the revision that it read, and a lift takes a lease on it.
 */
export class Fencer {
  private readonly turns = new Map<string, LimitFunction>();

  constructor(private readonly options: { driver: string; kind: CephKind; kubernetes: Cluster; log: Log }) {}

  /** Resolves once no client in the network can write, and the record says so. */
  async raise(session: Session, order: FenceOrder): Promise<void> {
    const name = fenceName(await session.fsid(), order.cidr, order.node === undefined ? "network" : "node");
    await this.inTurn(name, async () => {
      for (let attempt = 1; ; attempt++) {
        try {
          return await this.raiseOnce(session, name, order);
        } catch (error) {
          if (attempt === RACES_RUN || !hasReason(error, "Conflict", "AlreadyExists")) throw error;
        }
      }
    });
  }

  /** Lifts the fence if its clients are known to be gone. One that was asked for by network needs no proof. */
  lift(session: Session, name: string): Promise<LiftVerdict> {
    const { kubernetes, log } = this.options;
    return this.inTurn(name, async () => {
      const fence = await kubernetes.get(Fences, name);
      if (!fence) return { liftable: true, why: "there is no such fence" };
      const verdict =
        fence.spec.node === undefined ? { liftable: true, why: "it was asked for" } : await this.judge(fence);
      if (!verdict.liftable) return verdict;
      refuseWhileLifting(fence);
      await checkCanLift(session);
      const lease = (held: Fence, liftingUntil?: string): Promise<Fence> =>
        kubernetes.update(Fences, { ...held, status: { liftingUntil } }, { subresource: "status" });
      const leased = await lease(fence, timestamp(Date.now() + LIFT_LEASE_MS));
      if (hasOwnEntry(leased, await readOsdMap(session))) await changeBlocklist(session, "rm", leased.spec);
      const { uid, resourceVersion } = leased.metadata;
      await kubernetes.delete(Fences, name, { preconditions: { uid, resourceVersion } }).catch(async (error) => {
        // A node's plugin may not delete records. The controllers will, as they find the same proof.
        if (!hasReason(error, "Forbidden")) throw error;
        await lease(leased);
      });
      log.info({ cidr: fence.spec.cidr, why: verdict.why }, "fence lifted");
      return verdict;
    });
  }

  private async judge(fence: Fence): Promise<LiftVerdict> {
    const { kubernetes } = this.options;
    const clients = await kubernetes.list(CephClients);
    const nodes = await Promise.all(nodesConcerned(fence, clients).map((name) => kubernetes.get(Nodes, name)));
    return liftVerdict(
      fence,
      nodes.filter((node) => node !== undefined),
      clients,
    );
  }

  private async raiseOnce(session: Session, name: string, { fileSystem, ...order }: FenceOrder): Promise<void> {
    const { driver, kind, kubernetes, log } = this.options;
    const existing = await kubernetes.get(Fences, name);
    if (existing) refuseWhileLifting(existing);
    let map = await readOsdMap(session);
    const standing = existing && hasOwnEntry(existing, map) ? existing.spec : undefined;
    if (!standing) await checkCanFence(session, kind);

    const keeper = existing?.spec ?? { driver, clusterID: session.cluster.clusterID, secretRef: order.secretRef };
    const spec: Fence["spec"] = {
      ...order,
      driver: keeper.driver,
      clusterID: keeper.clusterID,
      secretRef: keeper.secretRef,
      fsid: await session.fsid(),
      bootIDs: order.bootIDs && [...new Set([...(existing?.spec.bootIDs ?? []), ...order.bootIDs])],
      list: standing?.list ?? freeList(order.cidr, order.node !== undefined, map),
      until: standing?.until,
      inForce: standing?.inForce,
    };
    const save = async (fence: Fence, wanted: Fence["spec"]): Promise<Fence> =>
      sameJson(fence.spec, wanted) ? fence : kubernetes.update(Fences, { ...fence, spec: wanted });
    const draft = { apiVersion: Fences.apiVersion, kind: Fences.kind, metadata: { name }, spec };
    let fence = await (existing ? save(existing, spec) : kubernetes.create(Fences, draft));

    if (kind === "cephfs") await evictClients(session, order.cidr, fileSystem);
    if (spec.inForce) return;
    if (!standing) {
      await changeBlocklist(session, "add", spec);
      map = await readOsdMap(session);
    }
    const until = expiryOf(map, spec);
    if (!hasOwnEntry(fence, map)) {
      throw new DriverError(
        "Unavailable",
        `Ceph's entry for ${spec.cidr} ${until ? `ends too soon, at ${until}` : "is missing"}`,
      );
    }
    fence = await save(fence, { ...spec, until });
    await awaitOsds(session, map);
    await save(fence, { ...spec, until, inForce: true });
    log.info({ cidr: spec.cidr, node: spec.node, until }, "fence in force");
  }

  private inTurn<T>(name: string, work: () => Promise<T>): Promise<T> {
    const turn = this.turns.get(name) ?? pLimit(1);
    this.turns.set(name, turn);
    return turn(work);
  }
}
