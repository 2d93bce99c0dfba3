import assert from "node:assert/strict";
import type * as Library from "../src/index.js";

// The built package is what users run.
export const { startCluster }: typeof Library = await import(new URL("../dist/index.js", import.meta.url).href);

/** A cluster after this process's first, from the call to a Bound claim. */
export async function secondsToStart(): Promise<number> {
  const startedMs = performance.now();
  const cluster = await startCluster();
  const spec = { storageClassName: "static", accessModes: ["ReadWriteOnce"] };
  await cluster.apply([
    {
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: "v" },
      spec: { ...spec, capacity: { storage: "1Gi" }, hostPath: { path: "/tmp/v" } },
    },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: "c" },
      spec: { ...spec, resources: { requests: { storage: "1Gi" } } },
    },
  ]);
  await cluster.settle();
  const seconds = (performance.now() - startedMs) / 1000;
  assert.equal((await cluster.get("pvc/c"))?.status.phase, "Bound");
  await cluster.close();
  return seconds;
}

export function statefulSet(name: string, replicas: number): object {
  const labels = { app: name };
  const container = { name: "main", image: "db", volumeMounts: [{ name: "data", mountPath: "/data" }] };
  const spec = {
    replicas,
    persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" },
    podManagementPolicy: "Parallel",
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
    volumeClaimTemplates: [
      {
        metadata: { name: "data" },
        spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
      },
    ],
  };
  return { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name }, spec };
}

export async function millisecondsPerReplica(replicas: number): Promise<number> {
  const cluster = await startCluster();
  const startedMs = performance.now();
  await cluster.apply(statefulSet("db", replicas));
  await cluster.settle();
  const elapsedMs = performance.now() - startedMs;
  assert.equal((await cluster.get("sts/db"))?.status.readyReplicas, replicas);
  assert.equal((await cluster.list("pvc")).filter(({ status }) => status.phase === "Bound").length, replicas);
  await cluster.close();
  return elapsedMs / replicas;
}
