import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { kubeconfigFor, newCredentials } from "../src/embedded/credentials.js";
import { answersOn } from "../src/embedded/data-directory.js";
import { removeTree } from "../src/files/trees.js";
import { Connection } from "../src/remote/connection.js";
import { loadTarget } from "../src/remote/kubeconfig.js";
import { RemoteCluster } from "../src/remote/remote-cluster.js";

/** An API server reads all that etcd holds before it is ready. */
const LONGEST_START_MS = 1_200_000;

/** A durable cluster on loopback, launched on an empty directory. */
export interface Contender {
  kubeconfig: string;
  client: RemoteCluster;
  launchedAtMs: number;
  residentBytes(): Promise<number>;
  /** Kills it, and launches it again on the same directory. */
  restart(): Promise<Contender>;
  stop(): Promise<void>;
}

export async function until(what: string, holds: () => boolean | Promise<boolean>, timeoutMs = 60_000): Promise<void> {
  const deadlineMs = performance.now() + timeoutMs;
  while (!(await holds())) {
    if (performance.now() > deadlineMs) throw new Error(`gave up waiting for ${what}`);
    await sleep(5);
  }
}

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

async function becomesReady(kubeconfig: string): Promise<void> {
  const connection = new Connection(loadTarget({ kubeconfig }));
  await until(
    "/readyz",
    () =>
      connection.raw({ path: "/readyz" }).then(
        (response) => response.resume().statusCode === 200,
        () => false,
      ),
    LONGEST_START_MS,
  );
  connection.close();
}

type Launch = (start: (file: string, words: string[]) => void) => Promise<void>;

async function contend(prepare: (folder: string) => Promise<Launch>): Promise<Contender> {
  const folder = await mkdtemp(join(tmpdir(), "stowage-bench-"));
  return launchIn(folder, await prepare(folder));
}

async function launchIn(folder: string, launch: Launch): Promise<Contender> {
  const processes: ChildProcess[] = [];
  const killAll = (): void => {
    for (const child of processes) child.kill("SIGKILL");
  };
  process.on("exit", killAll);
  const launchedAtMs = performance.now();
  await launch((file, words) => processes.push(spawn(file, words, { stdio: "ignore" })));
  const kubeconfig = join(folder, "kubeconfig");
  const client = RemoteCluster.fromKubeconfig({ kubeconfig });
  const end = async (): Promise<void> => {
    client.close();
    const ended = processes.filter(({ exitCode }) => exitCode === null).map((child) => once(child, "exit"));
    process.off("exit", killAll);
    killAll();
    await Promise.all(ended);
  };
  return {
    kubeconfig,
    client,
    launchedAtMs,
    async residentBytes() {
      const statuses = await Promise.all(processes.map(({ pid }) => readFile(`/proc/${pid}/status`, "utf8")));
      return statuses.reduce((sum, status) => sum + Number(/VmRSS:\s+(\d+)/.exec(status)?.[1]) * 1024, 0);
    },
    restart: () => end().then(() => launchIn(folder, launch)),
    stop: () => end().then(() => removeTree(folder)),
  };
}

export function launchStowage(): Promise<Contender> {
  return contend(async (folder) => async (start) => {
    rmSync(join(folder, "kubeconfig"), { force: true });
    start("stowage", ["up", "--dir", folder]);
    await until("the kubeconfig", () => existsSync(join(folder, "kubeconfig")));
    await becomesReady(join(folder, "kubeconfig"));
  });
}

/** Its keys and certificates are made before the clock starts, and its controllers' rate limits are lifted. */
export function launchKubernetes({
  controllers = true,
  extraFlags = [] as string[],
  controllerFlags = [] as string[],
  fillEtcd = async (_url: string): Promise<void> => {},
} = {}): Promise<Contender> {
  return contend(async (folder) => {
    const [etcdPort, peerPort, port] = [await freePort(), await freePort(), await freePort()];
    const credentials = newCredentials();
    const file = async (name: string, text: string): Promise<string> => {
      await writeFile(join(folder, name), text, { mode: 0o600 });
      return join(folder, name);
    };
    const accountKey = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
      type: "sec1",
      format: "pem",
    });
    const kubeconfig = await file("kubeconfig", kubeconfigFor(`https://127.0.0.1:${port}`, credentials));
    const signingKey = await file("accounts.key", String(accountKey));
    const etcd = `http://127.0.0.1:${etcdPort}`;
    const serverFlags = [
      `--etcd-servers=${etcd}`,
      `--secure-port=${port}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      "--service-cluster-ip-range=10.96.0.0/16",
      `--cert-dir=${folder}`,
      `--tls-cert-file=${await file("server.crt", credentials.cert)}`,
      `--tls-private-key-file=${await file("server.key", credentials.key)}`,
      `--token-auth-file=${await file("tokens.csv", `${credentials.token},admin,admin,system:masters\n`)}`,
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      "--service-account-issuer=https://kubernetes.default.svc",
    ];
    return async (start) => {
      start("etcd", [
        `--data-dir=${join(folder, "etcd")}`,
        `--listen-client-urls=${etcd}`,
        `--advertise-client-urls=${etcd}`,
        `--listen-peer-urls=http://127.0.0.1:${peerPort}`,
        `--quota-backend-bytes=${8 * 2 ** 30}`,
      ]);
      await until("etcd", () => answersOn(etcdPort));
      await fillEtcd(etcd);
      start("kube-apiserver", [...serverFlags, ...extraFlags]);
      await becomesReady(kubeconfig);
      if (!controllers) return;
      start("kube-controller-manager", [
        `--kubeconfig=${kubeconfig}`,
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=10000",
        "--kube-api-burst=10000",
        `--flex-volume-plugin-dir=${join(folder, "flex")}`,
        ...controllerFlags,
      ]);
    };
  });
}
