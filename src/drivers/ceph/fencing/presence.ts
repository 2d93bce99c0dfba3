import { readFile } from "node:fs/promises";
import { networkInterfaces } from "node:os";
import pLimit from "p-limit";
import type { Cluster } from "../../../kube/cluster.js";
import { DriverError } from "../../../kube/driver.js";
import { messageOf } from "../../../kube/errors.js";
import { type CephClient, CephClients } from "../../../kube/fence.js";
import { sameJson } from "../../../kube/json.js";
import type { Log } from "../../../kube/log.js";
import { addressesIn } from "../../../rules/fences.js";
import { exitedWith } from "../../linux/programs.js";
import type { Access } from "../access.js";
import type { ClientRecord, Metadata } from "../backend.js";
import type { CephKind, ClusterConfig } from "../config.js";
import { noSuch } from "../locate.js";
import { asDriverError, Errno, type Session } from "../session.js";
import { addressIn, learnOwnAddress, learnOwnAddresses } from "./addresses.js";
import { ClientKeys } from "./client-keys.js";

export interface PresenceOptions {
  driver: string;
  kind: CephKind;
  nodeId: string;
  access: Access;
  kubernetes: Cluster;
  log: Log;
}

const REFRESH_MS = 300_000;
const RETRY_MS = 5000;

async function currentBoot(): Promise<string> {
  return (await readFile("/proc/sys/kernel/random/boot_id", "utf8")).trim();
}

/** Tells where this node's Ceph clients can be found: on each volume that it stages, and in its CephClient. */
export class Presence {
  private readonly inTurn = pLimit(1);
  private timer?: NodeJS.Timeout;
  private stopped = false;

  constructor(private readonly options: PresenceOptions) {}

  start(): void {
    void this.refresh();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  /** Learns this node's addresses in the cluster, and publishes them. */
  async announce(cluster: ClusterConfig): Promise<string[]> {
    const addresses = await learnOwnAddresses(cluster);
    await this.publish(cluster, addresses);
    return addresses;
  }

  /** With `hasClient`, what was recorded stays: that client keeps its address, whatever the node's is by now. */
  async recordOn(metadata: Metadata | undefined, session: Session, hasClient: boolean): Promise<ClientRecord> {
    const { kind, nodeId, log } = this.options;
    if (!metadata) {
      throw new DriverError(
        "FailedPrecondition",
        "fencing needs a subvolume on which to record this node's address, and rootPath is not in one",
      );
    }
    const [address] = await Promise.all([learnOwnAddress(session.cluster), session.fsid()]);
    const keys = new ClientKeys(kind, session, metadata);
    const explain = (error: unknown): never => {
      if (exitedWith(error, Errno.ENOENT)) throw noSuch("volume", metadata.path);
      const { code, description } = asDriverError(error);
      throw new DriverError(code, `cannot record this node's address for fencing: ${description}`);
    };
    if (!hasClient) await keys.record(nodeId, address, await currentBoot()).catch(explain);
    const publish = (own: string): void =>
      void this.publish(session.cluster, [own]).catch((error) =>
        log.warn({ error: messageOf(error) }, "cannot publish this node's address"),
      );
    publish(address);
    return {
      address,
      isOfThisNode: async (other) =>
        other === address ||
        Object.values(networkInterfaces()).some((all) => all?.some((own) => addressIn(own.address) === other)) ||
        (await learnOwnAddresses(session.cluster)).includes(other),
      async confirm(own) {
        // It may have been mounted while fencing was off.
        if (hasClient) await keys.record(nodeId, own, await currentBoot()).catch(explain);
        await keys.confirm(nodeId, own).catch(explain);
        if (own !== address) publish(own);
      },
    };
  }

  private async refresh(): Promise<void> {
    const { access, log } = this.options;
    let pauseMs = REFRESH_MS;
    try {
      await Promise.all((await access.clusters()).map((cluster) => this.announce(cluster)));
    } catch (error) {
      log.warn({ error: messageOf(error) }, "cannot publish this node's address");
      pauseMs = RETRY_MS;
    }
    if (!this.stopped) this.timer = setTimeout(() => this.start(), pauseMs).unref();
  }

  /** An address stays published until the next boot, since a client may still have it. */
  private publish({ clusterID }: ClusterConfig, addresses: string[]): Promise<void> {
    const { driver, nodeId: node, kubernetes } = this.options;
    return this.inTurn(async () => {
      const name = `${node}.${driver}`.toLowerCase();
      const [current, bootID] = await Promise.all([kubernetes.get(CephClients, name), currentBoot()]);
      // What an earlier boot learned of other clusters must not pass for news from this one.
      const known = current?.spec.bootID === bootID ? current.spec : undefined;
      const [first = "", ...others] = new Set([...(known ? addressesIn(known, clusterID) : []), ...addresses]);
      const spec: CephClient["spec"] = {
        driver,
        node,
        bootID,
        addresses: { ...known?.addresses, [clusterID]: first },
        otherAddresses: others.length > 0 ? { ...known?.otherAddresses, [clusterID]: others } : known?.otherAddresses,
      };
      const { apiVersion, kind } = CephClients;
      if (!current) await kubernetes.create(CephClients, { apiVersion, kind, metadata: { name }, spec });
      else if (!sameJson(current.spec, spec)) await kubernetes.update(CephClients, { ...current, spec });
    });
  }
}
