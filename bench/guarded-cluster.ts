import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { load } from "js-yaml";
import { valueAt, withValueAt } from "../src/kube/json.js";
import { Deployments, groupOf, isCustom, ValidatingWebhooks } from "../src/kube/kinds.js";
import { keyOf } from "../src/kube/metadata.js";
import type { KubeObject } from "../src/kube/objects.js";
import { guessKind } from "../src/kube/plural.js";
import { templateSpecOf } from "../src/kube/workloads.js";
import { type Contender, freePort, launchKubernetes, until } from "./contenders.js";

/* A saved cluster in a real API server with no controllers, and the chart's guard in front of it. */

const CHART = join(import.meta.dirname, "../charts/stowage-protect");
const NAME = "protect-guard";
const ODD_PREFIXES: Record<string, string> = { nodes: "minions", services: "services/specs", ingresses: "ingress" };
const GROUPED = ["apiextensions.k8s.io", "snapshot.storage.k8s.io"];
/** Etcd takes 128 operations and 1.5 MB in one transaction. */
const BATCH = 64;
const run = promisify(execFile);

function etcdKeyOf(object: KubeObject): string {
  const { plural } = guessKind(object);
  const group = groupOf(object.apiVersion);
  const prefix = isCustom(object) || GROUPED.includes(group) ? `${group}/${plural}` : (ODD_PREFIXES[plural] ?? plural);
  return `/registry/${prefix}/${keyOf(object)}`;
}

/** Writing to etcd keeps every UID and status, and takes a tenth of the time that the API would. */
async function fill(etcd: string, generator: string[]): Promise<void> {
  const base64 = (text: string): string => Buffer.from(text).toString("base64");
  const puts: object[] = [];
  const commit = async (): Promise<void> => {
    const body = JSON.stringify({ success: puts.splice(0) });
    const reply = await fetch(`${etcd}/v3/kv/txn`, { method: "POST", body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`etcd says ${text}`);
  };
  for await (const line of createInterface({ input: spawn(process.execPath, generator).stdout })) {
    if (!/^\{"apiVersion".*\},?$/.test(line)) continue;
    const object: KubeObject = JSON.parse(line.replace(/,$/, ""));
    // The saved webhooks have no servers here.
    if (object.kind === "Export" || object.kind.endsWith("WebhookConfiguration")) continue;
    const value = JSON.stringify(withValueAt(object, ["metadata", "resourceVersion"], undefined));
    if (puts.push({ requestPut: { key: base64(etcdKeyOf(object)), value: base64(value) } }) === BATCH) await commit();
  }
  await commit();
}

/** `generator` is a script that prints a saved cluster, one object a line, and its arguments. */
export function launchSaved(generator: string[]): Promise<Contender> {
  return launchKubernetes({
    controllers: false,
    extraFlags: [
      "--authorization-mode=RBAC",
      "--disable-admission-plugins=ServiceAccount",
      // On two cores, caching the largest kinds would take minutes, and a list of them could outlast a compaction.
      "--watch-cache-sizes=pods#0,replicasets.apps#0",
      "--etcd-compaction-interval=0",
    ],
    fillEtcd: (etcd) => fill(etcd, generator),
  });
}

export interface RunningGuard {
  process: ChildProcess;
  /** The text at one of its plain endpoints. */
  page(path: string): Promise<string>;
  log(): Promise<string>;
  stop(): Promise<void>;
}

/** Installs the chart, and runs its container's command as a plain process under its account. */
export async function installGuard({ kubeconfig, client }: Contender, ...values: string[]): Promise<RunningGuard> {
  const folder = dirname(kubeconfig);
  const env = { ...process.env, KUBECONFIG: kubeconfig, HELM_CACHE_HOME: folder, KUBECACHEDIR: folder };
  // The longest timeout, so that a busy machine makes a request slow and not unchecked.
  const settings = ["trash.webhook=false", "guard.timeoutSeconds=30", ...values].flatMap((value) => ["--set", value]);
  const [port, healthPort] = [await freePort(), await freePort()];
  await client.delete(ValidatingWebhooks, NAME).catch(() => {});
  await run("helm", ["upgrade", "--install", "protect", CHART, "-n", "stowage", "--create-namespace", ...settings], {
    env,
  });
  const configuration = (await client.get(ValidatingWebhooks, NAME)) as KubeObject & { webhooks: object[] };
  const clientConfig = { url: `https://127.0.0.1:${port}/validate` };
  const webhooks = configuration.webhooks.map((webhook) => ({ ...webhook, clientConfig }));
  await client.update(ValidatingWebhooks, { ...configuration, webhooks } as KubeObject);

  const { stdout: token } = await run("kubectl", ["create", "token", NAME, "-n", "stowage", "--duration=6h"], { env });
  const admin = load(await readFile(kubeconfig, "utf8")) as { users: object[] };
  const own = join(folder, "guard.kubeconfig");
  await writeFile(own, JSON.stringify({ ...admin, users: [{ ...admin.users[0], user: { token: token.trim() } }] }));
  const [container] =
    templateSpecOf((await client.get(Deployments, `stowage/${NAME}`)) as KubeObject)?.containers ?? [];
  const variables = Object.fromEntries((container?.env ?? []).map(({ name, value }) => [name, value]));
  const places = ["--address=127.0.0.1", `--port=${port}`, `--http-endpoint=127.0.0.1:${healthPort}`];
  const logFile = join(folder, "guard.log");
  const child = spawn("stowage", [...(valueAt(container, ["args"]) as string[]), ...places], {
    env: { ...process.env, ...variables, KUBECONFIG: own },
    stdio: ["ignore", "ignore", openSync(logFile, "w")],
  });
  const exited = once(child, "exit");
  const kill = (): void => void child.kill("SIGKILL");
  process.on("exit", kill);
  const guard: RunningGuard = {
    process: child,
    page: async (path) => (await fetch(`http://127.0.0.1:${healthPort}${path}`)).text(),
    log: () => readFile(logFile, "utf8"),
    async stop() {
      process.off("exit", kill);
      kill();
      await exited;
    },
  };
  const isReady = async (): Promise<boolean> => {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error(`the guard ended: ${await guard.log()}`);
    return (await guard.log()).includes("guarding the cluster");
  };
  await until("the guard", isReady, 1_800_000);
  return guard;
}
