import { describe, expect, test } from "vitest";
import { Claims, Namespaces, Pods, SnapshotContents, Snapshots, StatefulSets, Volumes } from "../src/kube/kinds.js";
import { clinic } from "./support/clinic.js";
import { deployed, expectRestore, expectTidy, inPod, LOCAL, snapshotClass } from "./support/moves.js";

const PODS = ["db-0", "db-1"];

async function snapshotted(onTestFinished, deletionPolicy = "Delete") {
  const place = await clinic(onTestFinished, { inProcess: true });
  const { at, repair } = place;
  await snapshotClass(at, LOCAL, deletionPolicy);
  await at.set({ replicas: 2 });
  const inEach = async (script, namespace = at.name) => {
    const said = [];
    for (const pod of PODS) said.push(await inPod(at, await at.running(pod, namespace), script));
    return said;
  };
  await inEach("hostname >/data/file");
  await repair(["snapshot", "sts/db", "--name", "night"]);
  await inEach("echo damaged >/data/file");
  return { ...place, files: (namespace?) => inEach("cat /data/file", namespace) };
}

const RESTORE = ["restore", "sts/db", "--snapshot", "night"];

describe.concurrent("a restore", () => {
  test("from the command line, of snapshots of stopped pods, can be undone", async ({ onTestFinished }) => {
    const { at } = await clinic(onTestFinished);
    await expectRestore(at);
  });

  test("resumes when it is killed after every step", async ({ onTestFinished }) => {
    const { at, repair, files } = await snapshotted(onTestFinished);
    let steps = 1;
    while ((await repair(RESTORE, { diesAfter: steps })) === "crashed") steps++;
    expect(steps).toBeGreaterThan(4);
    expect(await files()).toEqual(PODS);
    await expectTidy(at);
    expect(await at.cluster.list(Volumes)).toHaveLength(4);
  });

  test("into another namespace leaves the original and its snapshots alone", async ({ onTestFinished }) => {
    const { at, repair, files, embedded } = await snapshotted(onTestFinished);
    await repair([...RESTORE, "--to", "trial"]);
    await at.create(StatefulSets, "db", { spec: at.setSpec({ replicas: 2 }) }, "trial");
    expect(await files("trial")).toEqual(PODS);
    expect(await files()).toEqual(["damaged", "damaged"]);
    await at.cluster.delete(Namespaces, "trial");
    await embedded.settle();
    expect(await at.cluster.list(SnapshotContents)).toHaveLength(2);
    await repair(RESTORE);
    expect(await files()).toEqual(PODS);
  });

  test("imports the retained contents of a namespace that has gone", async ({ onTestFinished }) => {
    const { at, repair, files, embedded } = await snapshotted(onTestFinished, "Retain");
    await at.cluster.delete(Namespaces, "shop");
    await embedded.settle();
    await at.gone(Namespaces, "shop");
    expect(await repair([...RESTORE, "--class", "shop"])).toContain("Import content");
    await at.set({ replicas: 2 });
    expect(await files()).toEqual(PODS);
    expect(await at.cluster.list(SnapshotContents)).toHaveLength(2);
  });

  test("stops no pod if a disk cannot be made", async ({ onTestFinished }) => {
    const { at, repair, files, embedded } = await snapshotted(onTestFinished);
    const before = await at.cluster.list(Pods, { namespace: "shop" });
    await embedded.faults.add({ call: "CreateVolume" });
    await expect(repair(RESTORE, { timeoutMs: 500 })).rejects.toThrow("still has its old disk");
    await repair([...RESTORE, "--abandon"]);
    expect(await at.cluster.list(Pods, { namespace: "shop" })).toEqual(before);
    expect(await files()).toEqual(["damaged", "damaged"]);
  });

  test("is refused when it would leave a replica behind, or finds no snapshots", async ({ onTestFinished }) => {
    const { at, repair, embedded } = await snapshotted(onTestFinished);
    await expect(repair(["restore", "sts/db", "--snapshot", "day"])).rejects.toThrow("has night");
    await expect(repair(["snapshot", "sts/db", "--name", "night"])).rejects.toThrow("already");
    await at.remove(Snapshots, "night.data-db-1");
    await embedded.settle();
    await expect(repair(RESTORE)).rejects.toThrow("no snapshot of claim shop/data-db-1");
  });

  test("does not mix two sets of one name, and says whose data a claim gets", async ({ onTestFinished }) => {
    const { at, repair, embedded } = await snapshotted(onTestFinished, "Retain");
    for (const pod of PODS) await at.remove(Snapshots, `night.data-${pod}`);
    await embedded.settle();
    await repair(["snapshot", "pvc/data-db-0", "--name", "night"]);
    await expect(repair(RESTORE)).rejects.toThrow("were not taken together");
    expect(await repair(["restore", "pvc/data-db-1", "--snapshot", "night.data-db-0"])).toContain(
      "Claim shop/data-db-1 gets the data of ANOTHER claim, shop/data-db-0",
    );
  });

  test("of one claim takes any snapshot, and --stop starts a Deployment again", async ({ onTestFinished }) => {
    const { at, repair, embedded } = await clinic(onTestFinished, { inProcess: true });
    await snapshotClass(at);
    const { records } = await deployed(at);
    await records.stop();
    await repair(["snapshot", "deploy/db", "--name", "night", "--stop"]);
    await at.create(Snapshots, "by-hand", { spec: { source: { persistentVolumeClaimName: "data" } } });
    await embedded.settle();
    await inPod(at, await at.running("db"), "rm /data/log");
    await repair(["restore", "pvc/data", "--snapshot", "by-hand"]);
    await records.verify();
    expect(await at.cluster.list(Claims, { namespace: "shop" })).toHaveLength(1);
  });
});
