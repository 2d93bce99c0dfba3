import type { Command } from "commander";
import { shellWord } from "../kube/shell.js";
import { clusterOptionsOf, type EmbeddedFlags, withEmbeddedFlags } from "./cluster-flags.js";
import { shutdownRequested } from "./service.js";

export function register(program: Command): void {
  const command = program
    .command("up")
    .description("run a cluster in the foreground, until Ctrl-C")
    .option("--dir <folder>", "where the cluster keeps its objects, disks and kubeconfig", ".stowage");
  withEmbeddedFlags(command).action(async (flags: EmbeddedFlags) => {
    const { launch } = await import("../embedded/launch.js");
    const cluster = await launch(clusterOptionsOf(flags));
    const stopping = shutdownRequested();
    const nodes = cluster.engine.fleet
      .all()
      .map(({ name, zone, powered }) => `${name} (${zone}${powered ? "" : ", stopped"})`);
    console.log(`Stowage is up.

  API server  ${cluster.server}
  DNS         127.0.0.1 port ${cluster.dnsPort}
  Nodes       ${nodes.length > 6 ? nodes.length : nodes.join(", ")}
  Data        ${flags.memory ? "in memory: it goes when the cluster stops" : flags.dir}

To use kubectl or Helm, paste this into another terminal:

  export KUBECONFIG=${shellWord(cluster.kubeconfig)}

Ctrl-C stops the cluster.`);
    await stopping;
    await cluster.close();
    console.log("Stopped.");
  });
}
