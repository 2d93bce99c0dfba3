import { execFile, spawn } from "node:child_process";
import { randomFillSync } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { startCluster } from "../src/embedded/start-cluster.js";
import { Pods } from "../src/kube/kinds.js";
import { isReady } from "../src/kube/pods.js";
import { RemoteCluster } from "../src/remote/remote-cluster.js";
import { median, repeat, report } from "./report.js";

const run = promisify(execFile);
const FILES = 50_000;
const FILE_BYTES = Math.ceil(2 ** 31 / FILES);
const RSYNC = ["-aHAXS", "--numeric-ids", "--inplace"];

const MANIFESTS = `
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: new}, provisioner: local.csi.stowage}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 4Gi}}}}`;

function writeFiles(folder: string, every: number): void {
  const bytes = Buffer.alloc(FILE_BYTES);
  for (let index = 0; index < FILES; index += every) {
    const parent = join(folder, String(Math.floor(index / 200)));
    mkdirSync(parent, { recursive: true });
    writeFileSync(join(parent, String(index)), randomFillSync(bytes));
  }
}

async function seconds(work: () => Promise<unknown>): Promise<number> {
  await run("sync");
  const startedMs = performance.now();
  await work();
  return (performance.now() - startedMs) / 1000;
}

async function bareCopy(from: string, to: string): Promise<void> {
  await run("rsync", [...RSYNC, `${from}/`, to]);
  await run("rsync", [...RSYNC, "--checksum", `${from}/`, to]);
  await run("sync", ["-f", to]);
}

async function race(): Promise<{ bare: number; move: number; stopped: number }> {
  const folder = mkdtempSync(join(tmpdir(), "stowage-bench-"));
  writeFileSync(join(folder, "db.yaml"), MANIFESTS);
  const embedded = await startCluster({ dir: join(folder, "cluster"), from: join(folder, "db.yaml") });
  const cluster = RemoteCluster.fromKubeconfig({ kubeconfig: embedded.kubeconfig });
  try {
    await embedded.settle();
    const disk = await embedded.volumePath("pvc/data-db-0");
    writeFiles(disk, 1);
    const bare = await seconds(() => bareCopy(disk, join(folder, "bare")));
    let [downMs, upMs] = [0, 0];
    await cluster.follow(Pods, ({ object: pod }) => {
      if (pod.metadata.name !== "db-0") return;
      if (pod.metadata.deletionTimestamp) downMs ||= performance.now();
      else if (downMs && isReady(pod)) upMs ||= performance.now();
    });
    const move = await seconds(async () => {
      const words = ["fix", "move", "pvc/data-db-0", "--class", "new", "--by", "copy", "--yes", "--journal", folder];
      const child = spawn("stowage", [...words, "--kubeconfig", embedded.kubeconfig], {
        stdio: ["ignore", "pipe", "inherit"],
      });
      const closed = once(child, "close");
      // Only what changes after the last live pass is left for the time when the pod is down.
      for await (const line of createInterface({ input: child.stdout }))
        if (line.includes("Comparing checksums")) writeFiles(disk, 100);
      if ((await closed)[0] !== 0) throw new Error("the move failed");
    });
    await run("diff", ["-r", disk, await embedded.volumePath("pvc/data-db-0")]);
    return { bare, move, stopped: (upMs - downMs) / 1000 };
  } finally {
    cluster.close();
    await embedded.close();
    rmSync(folder, { recursive: true });
  }
}

export async function moveAgainstRsync(): Promise<void> {
  const races = await repeat(Number(process.env.RUNS ?? 3), race);
  const [bare = 0, move = 0, stopped = 0] = (["bare", "move", "stopped"] as const).map((figure) =>
    median(races.map((each) => each[figure])),
  );
  report("Move 2 GiB in 50,000 files", `rsync ${bare.toFixed(1)} s, fix move ${move.toFixed(1)} s`, move / bare, {
    atMost: 1.3,
  });
  report(
    "The workload stops, with 1% changed",
    `rsync ${bare.toFixed(1)} s, stopped ${stopped.toFixed(1)} s`,
    stopped / bare,
    {
      atMost: 0.2,
    },
  );
}
