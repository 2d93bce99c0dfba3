import { expect, onTestFinished, test } from "vitest";
import { claim, object, pod, storageClass, withMetadata } from "../../test/support/manifests.js";
import { ApiServer } from "../apiserver/api-server.js";
import { Ledger } from "../drivers/ledger/ledger.js";
import { LocalDriver } from "../drivers/local/local-driver.js";
import { systemClock } from "../kube/clock.js";
import { DEFAULT_FEATURE_GATES } from "../kube/feature-gates.js";
import { Claims, ConfigMaps, Pods, Volumes } from "../kube/kinds.js";
import { systemRandom } from "../kube/random.js";
import { Runtime } from "../runtime/runtime.js";
import { Store } from "../store/store.js";
import { allControllers } from "./catalog.js";

/** The controllers with one bound claim, behind watches that can be made to fall behind. */
async function withLaggingWatches() {
  const api = new ApiServer({ store: Store.inMemory(), clock: systemClock, random: systemRandom });
  const lagging = new Set();
  const cluster = Object.create(api.cluster);
  cluster.follow = (kind, onChange) => api.cluster.follow(kind, (change) => lagging.has(kind.kind) || onChange(change));
  const disks = new Ledger();
  const driver = Object.assign(new LocalDriver(disks, systemClock), { capabilities: new Set() });
  const controllers = allControllers({ drivers: () => driver, featureGates: DEFAULT_FEATURE_GATES });
  const runtime = new Runtime({ cluster, clock: systemClock, controllers });
  onTestFinished(() => runtime.stop());
  const apply = async (manifest) => {
    const applied = await api.apply(manifest, { manager: "test" });
    await runtime.idle();
    return applied;
  };
  await runtime.start();
  for (const manifest of [
    object("v1", "Namespace", "default"),
    storageClass("now"),
    claim("data", { storageClassName: "now" }),
  ])
    await apply(manifest);
  const [{ metadata }] = await api.cluster.list(Volumes);
  const deleteClaim = () => api.cluster.delete(Claims, "default/data").then(() => runtime.idle());
  const hasDisk = async () => (await disks.read("volumes", metadata.name)) !== undefined;
  const patchVolume = (body, subresource) =>
    api.cluster.patch(Volumes, metadata.name, { type: "merge", body }, { subresource });
  return { runtime, lagging, apply, deleteClaim, hasDisk, patchVolume };
}

test("with current watches the disk goes with its claim", async () => {
  const { deleteClaim, hasDisk } = await withLaggingWatches();
  expect(await hasDisk()).toBe(true);
  await deleteClaim();
  expect(await hasDisk()).toBe(false);
});

test("a Retain that the cache has not heard of saves the disk", async () => {
  const { lagging, patchVolume, deleteClaim, hasDisk } = await withLaggingWatches();
  lagging.add(Volumes.kind);
  await patchVolume({ spec: { persistentVolumeReclaimPolicy: "Retain" } });
  await deleteClaim();
  expect(await hasDisk()).toBe(true);
});

test("a volume wrongly marked Released keeps its disk while its claim exists", async () => {
  const { runtime, patchVolume, hasDisk } = await withLaggingWatches();
  await patchVolume({ status: { phase: "Released" } }, "status");
  await runtime.idle();
  expect(await hasDisk()).toBe(true);
});

test("a pod that the cache has not heard of holds its claim", async () => {
  const { lagging, apply, deleteClaim, hasDisk } = await withLaggingWatches();
  lagging.add(Pods.kind);
  await apply(pod("app", "data", { nodeName: "node-1" }));
  await deleteClaim();
  expect(await hasDisk()).toBe(true);
});

test("an owner that the cache has not heard of keeps its dependent", async () => {
  const { lagging, apply, hasDisk } = await withLaggingWatches();
  lagging.add(ConfigMaps.kind);
  const { metadata } = await apply(object("v1", "ConfigMap", "owner"));
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "owner", uid: metadata.uid }];
  await apply(withMetadata(claim("data", { storageClassName: "now" }), { ownerReferences }));
  expect(await hasDisk()).toBe(true);
});
