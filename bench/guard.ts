import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Claims, ConfigMaps, Deployments, type Kind, Pods, StatefulSets } from "../src/kube/kinds.js";
import { objectPath } from "../src/remote/paths.js";
import type { RemoteCluster } from "../src/remote/remote-cluster.js";
import { installGuard, launchSaved } from "./guarded-cluster.js";
import { median, report } from "./report.js";

/* Each write is made twice in one API server: in a namespace that the guard checks, and in a twin that the chart skips. */

const [GUARDED, SKIPPED] = ["ns-1", "ns-2"];
const WARM_UP_ROUNDS = 20;
const ROUNDS = 60;
const SIZES = (process.env.PODS ?? "1500,150000").split(",").map(Number);

type Write = (client: RemoteCluster, namespace: string, round: number) => Promise<unknown>;

function patching(kind: Kind, name: string, bodyFor: (round: number) => object): Write {
  return (client, namespace, round) =>
    client.patch(kind, `${namespace}/${name}`, { type: "strategic", body: bodyFor(round) });
}

function scaling(kind: Kind, name: string, least: number): Write {
  return (client, namespace, round) =>
    client.connection.json({
      method: "PATCH",
      path: objectPath(kind, `${namespace}/${name}`, "scale"),
      headers: { "content-type": "application/merge-patch+json" },
      body: JSON.stringify({ spec: { replicas: least + 1 - (round % 2) } }),
    });
}

const newImage = (round: number): object => ({
  spec: { template: { spec: { containers: [{ name: "main", image: `app:2.${round}` }] } } },
});

/** What people and pipelines do all day. The last two come near a disk, and so need a fork. */
const WRITES: Record<string, Write> = {
  "a Deployment's image": patching(Deployments, "app-0", newImage),
  "a Deployment's scale": scaling(Deployments, "app-1", 5),
  "a ConfigMap's data": patching(ConfigMaps, "settings", (round) => ({ data: { round: String(round) } })),
  "a claim's label": patching(Claims, "data-db-0", (round) => ({ metadata: { labels: { round: String(round) } } })),
  "a new pod": (client, namespace, round) =>
    client.create(Pods, {
      apiVersion: "v1",
      kind: Pods.kind,
      metadata: { namespace, name: `once-${round}` },
      spec: { containers: [{ name: "main", image: "app:2" }] },
    }),
  "its deletion": (client, namespace, round) => client.delete(Pods, `${namespace}/once-${round}`),
  "a StatefulSet's image": patching(StatefulSets, "cache", newImage),
  "a StatefulSet's scale": scaling(StatefulSets, "queue", 5),
};
const FORKED = Object.keys(WRITES).slice(-2);

interface Timing {
  write: string;
  ownMs: number;
  addedMs: number;
}

async function timed(write: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now();
  await write();
  return performance.now() - startedMs;
}

async function timeWrites(client: RemoteCluster): Promise<Timing[]> {
  for (const namespace of [GUARDED, SKIPPED])
    await client.create(ConfigMaps, {
      apiVersion: "v1",
      kind: ConfigMaps.kind,
      metadata: { namespace, name: "settings" },
    });
  const timings: Timing[] = [];
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    for (const [name, write] of Object.entries(WRITES)) {
      const ms: Record<string, number> = {};
      for (const namespace of round % 2 ? [GUARDED, SKIPPED] : [SKIPPED, GUARDED])
        ms[namespace] = await timed(() => write(client, namespace, round));
      const [ownMs = 0, guardedMs = 0] = [ms[SKIPPED], ms[GUARDED]];
      if (round >= WARM_UP_ROUNDS) timings.push({ write: name, ownMs, addedMs: guardedMs - ownMs });
    }
  }
  return timings;
}

async function measureAt(pods: number): Promise<{ timings: Timing[]; megabytes: number; startSeconds: number }> {
  const real = await launchSaved([join(import.meta.dirname, "big-cluster.mjs"), String(pods)]);
  try {
    const startedMs = performance.now();
    const guard = await installGuard(real, `guard.skipNamespaces={${SKIPPED}}`);
    const startSeconds = (performance.now() - startedMs) / 1000;
    try {
      const timings = await timeWrites(real.client);
      const scaleDown = { type: "merge", body: { spec: { replicas: 1 } } } as const;
      await assert.rejects(real.client.patch(StatefulSets, "ns-0/db", scaleDown), /data-db-2 \(20Gi\) is destroyed/);
      // A guard that fails open is quick too.
      const metrics = await guard.page("/metrics");
      assert.doesNotMatch(metrics, /^stowage_guard_failed_open_total\S* [1-9]/m);
      const judged = [...metrics.matchAll(/_count\{decision="(?:harmless|allowed|warned)"\} (\d+)/g)];
      const expected = Object.keys(WRITES).length * (WARM_UP_ROUNDS + ROUNDS);
      assert.ok(judged.reduce((sum, [, count]) => sum + Number(count), 0) >= expected, metrics);
      const peak = /VmHWM:\s+(\d+)/.exec(await readFile(`/proc/${guard.process.pid}/status`, "utf8"))?.[1];
      return { timings, megabytes: (Number(peak) * 1024) / 1e6, startSeconds };
    } finally {
      await guard.stop();
    }
  } finally {
    await real.stop();
  }
}

function mediansOf(timings: Timing[], writes = Object.keys(WRITES)): { own: number; added: number; text: string } {
  const chosen = timings.filter(({ write }) => writes.includes(write));
  const [own, added] = [median(chosen.map(({ ownMs }) => ownMs)), median(chosen.map(({ addedMs }) => addedMs))];
  return { own, added, text: `the write ${own.toFixed(1)} ms, the guard ${added.toFixed(1)} ms` };
}

export async function guardAtTwoSizes(): Promise<void> {
  const results: Timing[][] = [];
  for (const pods of SIZES) {
    const { timings, megabytes, startSeconds } = await measureAt(pods);
    const among = `${pods.toLocaleString("en")} pods`;
    const { own, added, text } = mediansOf(timings);
    report(`The guard among ${among}: median`, text, added / own, { atMost: 1 });
    for (const write of Object.keys(WRITES)) console.log(`  ${write.padEnd(40)} ${mediansOf(timings, [write]).text}`);
    const figures = `${megabytes.toFixed(0)} MB, ready in ${startSeconds.toFixed(0)} s`;
    report(`The guard among ${among}: of 1.5 GB`, figures, megabytes / 1500, { atMost: 1 });
    results.push(timings);
  }
  for (const [work, writes] of Object.entries({ median: undefined, "a write that needs a fork": FORKED })) {
    const [few = 0, many = 0] = [results[0], results.at(-1)].map((timings) => mediansOf(timings ?? [], writes).added);
    const figures = `small: ${few.toFixed(1)} ms, large: ${many.toFixed(1)} ms`;
    report(`The guard's growth: ${work}`, figures, many / few, { atMost: 2 });
  }
}
