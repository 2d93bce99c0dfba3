import { readFile } from "node:fs/promises";
import pLimit from "p-limit";
import type { Cluster } from "../../../kube/cluster.js";
import { DriverError } from "../../../kube/driver.js";
import { messageOf } from "../../../kube/errors.js";
import { type CephClient, CephClients } from "../../../kube/fence.js";
import { sameJson } from "../../../kube/json.js";
import type { Log } from "../../../kube/log.js";
import { exitedWith } from "../../linux/programs.js";
import type { Access } from "../access.js";
import type { Metadata } from "../backend.js";
import type { CephKind, ClusterConfig } from "../config.js";
import { noSuch } from "../locate.js";
import { asDriverError, Errno, type Session } from "../session.js";
import { learnOwnAddress } from "./addresses.js";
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

  /** Learns this node's address in the cluster, and publishes it. */
  async announce(cluster: ClusterConfig): Promise<string> {
    const address = await learnOwnAddress(cluster);
    await this.publish(cluster, address);
    return address;
  }

  async recordOn(metadata: Metadata | undefined, session: Session): Promise<void> {
    const { kind, nodeId, log } = this.options;
    if (!metadata) {
      throw new DriverError(
        "FailedPrecondition",
        "fencing needs a subvolume on which to record this node's address, and rootPath is not in one",
      );
    }
    const [address] = await Promise.all([learnOwnAddress(session.cluster), session.fsid()]);
    await new ClientKeys(kind, session, metadata).record(nodeId, address, await currentBoot()).catch((error) => {
      if (exitedWith(error, Errno.ENOENT)) throw noSuch("volume", metadata.path);
      const { code, description } = asDriverError(error);
      throw new DriverError(code, `cannot record this node's address for fencing: ${description}`);
    });
    this.publish(session.cluster, address).catch((error) =>
      log.warn({ error: messageOf(error) }, "cannot publish this node's address"),
    );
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

  private publish({ clusterID }: ClusterConfig, address: string): Promise<void> {
    const { driver, nodeId: node, kubernetes } = this.options;
    return this.inTurn(async () => {
      const name = `${node}.${driver}`.toLowerCase();
      const [current, bootID] = await Promise.all([kubernetes.get(CephClients, name), currentBoot()]);
      // What an earlier boot learned of other clusters must not pass for news from this one.
      const others = current?.spec.bootID === bootID ? current.spec.addresses : {};
      const spec: CephClient["spec"] = { driver, node, bootID, addresses: { ...others, [clusterID]: address } };
      const { apiVersion, kind } = CephClients;
      if (!current) await kubernetes.create(CephClients, { apiVersion, kind, metadata: { name }, spec });
      else if (!sameJson(current.spec, spec)) await kubernetes.update(CephClients, { ...current, spec });
    });
  }
}
