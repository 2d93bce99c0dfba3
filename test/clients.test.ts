import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { CoreV1Api, KubeConfig, makeInformer } from "@kubernetes/client-node";
import { expect, test } from "vitest";
import { Pods } from "../src/kube/kinds.js";
import { RemoteCluster } from "../src/remote/remote-cluster.js";
import { claim, clusterWith, object, statefulSet, storageClass, withMetadata } from "./support/manifests.js";
import { clientFor, scratchFolder } from "./support/processes.js";

const CHART = join(import.meta.dirname, "charts/store");

test.for([{ flags: ["--wait"] }, { flags: [] }])(
  "Helm installs, upgrades, rolls back and uninstalls with $flags",
  async ({ flags }) => {
    const cluster = await clusterWith();
    const helm = async (...words) => {
      await clientFor("helm", cluster.kubeconfig)(...words, ...flags);
      await cluster.settle();
      return cluster.names("pvc");
    };
    expect(await helm("install", "shop", CHART)).toEqual(["data-db-0", "data-db-1", "uploads"]);
    expect(await helm("upgrade", "shop", CHART, "--set", "replicas=3,uploads=false")).toEqual([
      "data-db-0",
      "data-db-1",
      "data-db-2",
    ]);
    expect(await helm("rollback", "shop")).toEqual(["data-db-0", "data-db-1", "uploads"]);
    expect(await helm("uninstall", "shop")).toEqual(["data-db-0", "data-db-1"]);
    expect(await cluster.names("pods")).toEqual([]);
  },
);

test("kubectl applies a kustomization and prunes what it drops", async () => {
  const cluster = await clusterWith();
  const folder = await scratchFolder();
  const apply = async (...names) => {
    await writeFile(
      join(folder, "kustomization.yaml"),
      JSON.stringify({ namePrefix: "dev-", resources: names.map((name) => `${name}.json`) }),
    );
    await clientFor("kubectl", cluster.kubeconfig)("apply", "-k", folder, "--prune", "-l", "team=red");
    await cluster.settle();
    return cluster.names("pvc");
  };
  for (const name of ["a", "b"])
    await writeFile(
      join(folder, `${name}.json`),
      JSON.stringify(withMetadata(claim(name), { labels: { team: "red" } })),
    );
  expect(await apply("a", "b")).toEqual(["dev-a", "dev-b"]);
  expect(await apply("a")).toEqual(["dev-a"]);
});

test("a drain moves a pod with its volume, as far as its disruption budget allows", async () => {
  const budget = object("policy/v1", "PodDisruptionBudget", "db", {
    spec: { minAvailable: 1, selector: { matchLabels: { app: "db" } } },
  });
  const cluster = await clusterWith([statefulSet("db", 1), budget]);
  const drain = () => clientFor("kubectl", cluster.kubeconfig)("drain", "node-1", "--timeout", "8s");
  await expect(drain()).rejects.toThrow("would violate the pod's disruption budget");
  await cluster.patch("pdb/db", { spec: { minAvailable: null, maxUnavailable: 1 } });
  await drain();
  await cluster.settle();
  expect(await cluster.get("pod/db-0")).toMatchObject({ spec: { nodeName: "node-2" }, status: { phase: "Running" } });
});

test("a pod that can stop at once is gone when its deletion is answered, so kubectl never waits on its successor", async () => {
  const cluster = await clusterWith([statefulSet("db", 1)], { dir: await scratchFolder() });
  const api = RemoteCluster.fromKubeconfig({ kubeconfig: cluster.kubeconfig });
  for (let round = 0; round < 10; round++) {
    const { metadata } = await api.delete(Pods, "default/db-0");
    expect((await cluster.get("pod/db-0"))?.metadata.uid).not.toBe(metadata.uid);
    await cluster.settle();
  }
  api.close();
});

test("an informer of the Node client sees a claim bind, on each of several clusters side by side", async () => {
  const watchOne = async (name) => {
    const cluster = await clusterWith([storageClass("now")]);
    const config = new KubeConfig();
    config.loadFromFile(cluster.kubeconfig);
    const core = config.makeApiClient(CoreV1Api);
    const informer = makeInformer(config, "/api/v1/persistentvolumeclaims", () =>
      core.listPersistentVolumeClaimForAllNamespaces(),
    );
    await informer.start();
    await core.createNamespacedPersistentVolumeClaim({
      namespace: "default",
      body: claim(name, { storageClassName: "now" }),
    });
    await expect
      .poll(() => informer.list().map(({ metadata, status }) => `${metadata.name} ${status.phase}`), {
        timeout: 30_000,
      })
      .toEqual([`${name} Bound`]);
    await informer.stop();
  };
  await Promise.all(["a", "b", "c"].map(watchOne));
});
