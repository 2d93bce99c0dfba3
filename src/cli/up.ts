import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Command } from "commander";
import type { RunningCluster } from "../embedded/launch.js";
import { shellWord } from "../kube/shell.js";
import type { Page } from "../web/gate.js";
import { clusterOptionsOf, type EmbeddedFlags, parsePort, withEmbeddedFlags } from "./cluster-flags.js";
import { lazyMetrics } from "./lazy-metrics.js";
import { shutdownRequested } from "./service.js";

interface UpFlags extends EmbeddedFlags {
  metricsPort?: number;
  uiPort?: number;
}

async function serveMetrics(port: number, cluster: RunningCluster): Promise<Server> {
  const { serveHealth } = await import("./health.js");
  return serveHealth(`127.0.0.1:${port}`, () => ({ ready: true, state: "running" }), cluster.metrics).catch(
    async (error) => {
      await cluster.close();
      throw error;
    },
  );
}

/** The page is one more client of the cluster, and none of it is loaded until a browser asks. */
async function servePageOf({ kubeconfig, close }: RunningCluster, port: number | undefined): Promise<Page> {
  const { servePage } = await import("../web/gate.js");
  const open = async () => (await import("../web/site.js")).openSite({ kubeconfig });
  return servePage(port, open).catch(async (error) => {
    await close();
    throw error;
  });
}

export function register(program: Command): void {
  const command = program
    .command("up")
    .description("run a cluster in the foreground, until Ctrl-C")
    .option("--dir <folder>", "where the cluster keeps its objects, disks and kubeconfig", ".stowage")
    .option("--metrics-port <number>", "also serve /metrics on this port of 127.0.0.1, with no token", parsePort)
    .option("--ui-port <number>", "the web page's port on 127.0.0.1 (default: a free one)", parsePort);
  withEmbeddedFlags(command).action(async ({ metricsPort, uiPort, ...flags }: UpFlags) => {
    const { launch } = await import("../embedded/launch.js");
    const cluster = await launch(clusterOptionsOf(flags), (engine, tally) =>
      lazyMetrics(engine.api.cluster, { tally, runtime: () => engine.runtime }, () => engine.clock.now()),
    );
    const page = await servePageOf(cluster, uiPort);
    const metrics = metricsPort === undefined ? undefined : await serveMetrics(metricsPort, cluster);
    const stopping = shutdownRequested();
    const nodes = cluster.engine.fleet
      .all()
      .map(({ name, zone, powered }) => `${name} (${zone}${powered ? "" : ", stopped"})`);
    console.log(`Stowage is up.

  API server  ${cluster.server}
  Web page    ${page.address}
  DNS         127.0.0.1 port ${cluster.dnsPort}${metrics ? `\n  Metrics     http://127.0.0.1:${(metrics.address() as AddressInfo).port}/metrics` : ""}
  Nodes       ${nodes.length > 6 ? nodes.length : nodes.join(", ")}
  Data        ${flags.memory ? "in memory: it goes when the cluster stops" : flags.dir}

To use kubectl or Helm, paste this into another terminal:

  export KUBECONFIG=${shellWord(cluster.kubeconfig)}

Ctrl-C stops the cluster.`);
    await stopping;
    await page.close();
    metrics?.close().closeAllConnections();
    await cluster.close();
    console.log("Stopped.");
  });
}
