import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Claims, DaemonSets, Pods, StorageClasses, Volumes } from "../../../src/kube/kinds.js";
import { isReady } from "../../../src/kube/pods.js";
import { startWriter } from "../fencing/writer.js";
import { cluster, create, eventually, KINDS, LAB, sh } from "../lab.js";

const NODE = "node-2";
const CHARTS = join(LAB, "checkout/charts");
const VALUES = join(LAB, "values.json");
const secrets = (defaultParameters) => ({
  defaultParameters,
  provisionerSecretRef: { name: "controller", namespace: "stowage" },
  nodeStageSecretRef: { name: "node", namespace: "stowage" },
});
const main = { clusterID: "main", monitors: ["10.98.0.1:6789"] };
const clusters = [{ ...main, rbd: secrets({ pool: "rbd" }), cephFS: secrets({ fsName: "shared" }) }];
writeFileSync(VALUES, JSON.stringify({ clusters, controller: { replicas: 1 }, clusterControllers: ["snapshot"] }));

const helm = (release, chart, tag, ...flags) =>
  sh("helm", "upgrade", "--install", release, chart, "--namespace=stowage", `--set=image.tag=${tag}`, ...flags);
const drivers = (...flags) => helm("stowage", join(CHARTS, "stowage"), "next", `--values=${VALUES}`, ...flags);
const kubectl = (...words) => sh("kubectl", ...words);

async function pluginsOn(node) {
  const pods = await cluster.list(Pods, { namespace: "stowage", fieldSelector: `spec.nodeName=${node}` });
  return pods.filter(({ metadata }) => metadata.ownerReferences[0].kind === DaemonSets.kind);
}

const rolledOut = () =>
  eventually(async () => {
    for (const { metadata, status } of await cluster.list(DaemonSets))
      expect(status).toMatchObject({
        observedGeneration: metadata.generation,
        updatedNumberScheduled: 2,
        numberAvailable: 2,
      });
    for (const node of ["node-1", NODE]) expect((await pluginsOn(node)).map(isReady)).toEqual([true, true]);
  });

async function expectWriting(writers) {
  for (const { told } of writers) {
    const count = told(NODE, "acknowledged").length;
    await eventually(() => expect(told(NODE, "acknowledged").length).toBeGreaterThan(count + 10), 60);
    expect(told(NODE, "failed")).toEqual([]);
  }
}

async function expectWhole(writers) {
  await expectWriting(writers);
  const outcomes = await Promise.all(writers.map(({ finish }) => finish()));
  console.log(JSON.stringify(outcomes));
  expect(outcomes.map(({ lost }) => lost)).toEqual(writers.map(() => 0));
}

const writersOf = (round) => Promise.all(KINDS.map((kind) => startWriter(kind, `${kind}-${round}`, NODE)));

test("an upgrade from the last release keeps its plugin's pod for as long as that serves a mount", async () => {
  await helm("stowage", join(LAB, "checkout/.tools/image/release/charts/stowage"), "release", `--values=${VALUES}`);
  const writers = await writersOf("released");
  const old = await pluginsOn(NODE);
  await drivers();
  await eventually(async () => expect(await pluginsOn(NODE)).toHaveLength(4));
  await sleep(30_000);
  const gist = ({ metadata }) => [metadata.uid, metadata.deletionTimestamp];
  expect((await pluginsOn(NODE)).map(gist)).toEqual(expect.arrayContaining(old.map(gist)));
  await expectWhole(writers);
  await rolledOut();
  // Their volumes mount under the new plugin.
  await kubectl("scale", "statefulset", ...KINDS.map((kind) => `${kind}-released`), "--replicas=1");
  for (const { told } of writers) await eventually(() => expect(told("node-1", "acknowledged")).not.toEqual([]));
  await kubectl("delete", "statefulset", "--all");
});

test("a writer sees no error while its node's plugin pod is deleted, and the chart upgraded", async () => {
  await drivers();
  const writers = await writersOf("next");
  await kubectl("delete", "pod", "-n", "stowage", ...(await pluginsOn(NODE)).map(({ metadata }) => metadata.name));
  await expectWriting(writers);
  await rolledOut();
  await drivers("--set=logLevel=debug");
  await rolledOut();
  await expectWhole(writers);
  await eventually(async () =>
    expect(await sh("ctl", "node", "run", NODE, "ps", "-eo", "comm")).not.toMatch(/ceph-fuse|qemu-storage/),
  );
});

test.concurrent.each(KINDS)("%s: a pod that is not root writes through its fsGroup", async (kind) => {
  const name = `${kind}-group`;
  await create(StorageClasses, name, { provisioner: `${kind}.csi.stowage` });
  const resources = { requests: { storage: "32Mi" } };
  await create(Claims, name, { spec: { storageClassName: name, accessModes: ["ReadWriteOnce"], resources } });
  const command = ["sh", "-ec", "mkdir /data/own; echo x >/data/own/file; test $(stat -c %g /data/own/file) = 2000"];
  await create(Pods, name, {
    spec: {
      restartPolicy: "Never",
      securityContext: { runAsUser: 1000, runAsGroup: 1000, fsGroup: 2000 },
      containers: [
        { name: "main", image: "busybox:1.36", command, volumeMounts: [{ name: "data", mountPath: "/data" }] },
      ],
      volumes: [{ name: "data", persistentVolumeClaim: { claimName: name } }],
    },
  });
  const phase = async () => (await cluster.get(Pods, `default/${name}`)).status.phase;
  await eventually(async () => expect(await phase()).toMatch(/Succeeded|Failed/));
  expect(await phase()).toBe("Succeeded");
  await kubectl("delete", "pod", name);
});

test("the guard's pod refuses a loss, until the trash's pod keeps the disk", async () => {
  const protect = (...flags) =>
    helm("stowage-protect", join(CHARTS, "stowage-protect"), "next", "--set=trash.replicas=1", "--wait", ...flags);
  await protect("--set-string=trash.for=off");
  await eventually(() =>
    expect(kubectl("delete", "pvc", "rbd-group", "--dry-run=server")).rejects.toThrow("guard.stowage/may-lose"),
  );
  await protect();
  const { volumeName } = (await cluster.get(Claims, "default/rbd-group")).spec;
  await eventually(() => kubectl("delete", "pvc", "rbd-group"));
  await eventually(async () =>
    expect((await cluster.get(Volumes, volumeName)).metadata.annotations).toHaveProperty(["trash.stowage/until"]),
  );
});
