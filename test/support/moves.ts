import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import {
  AttributesClasses,
  Claims,
  Deployments,
  DisruptionBudgets,
  Namespaces,
  Nodes,
  Pods,
  SnapshotClasses,
  Snapshots,
  StatefulSets,
  StorageClasses,
  Volumes,
} from "../../src/kube/kinds.js";
import { isReady } from "../../src/kube/pods.js";
import { execOver } from "../../src/remote/exec.js";
import { eventually } from "./site.js";

/* Each kind of move, under a writer, for the embedded cluster and for real kubelets alike. */

export const LOCAL = "local.csi.stowage";
const BURST = 10;
const LABELS = { app: "db" };

export async function inPod({ cluster }, pod, script) {
  const session = await execOver(cluster.connection, { pod, container: "main", command: ["sh", "-ec", script] });
  session.stdin.end();
  const [output, errors, status] = await Promise.all([text(session.stdout), text(session.stderr), session.exitCode]);
  if (status !== 0) throw new Error(`${script}: ${errors}`);
  return output.trim();
}

/**
 * Writes numbered records in whichever pod has the prefix, until it is told to `verify`. A record is acknowledged once it has been
 * synced and the command has said so. On a device each has a sector of its own.
 */
export async function writer(at, prefix, { isBlock = false, namespace = at.name } = {}) {
  const append = isBlock
    ? 'printf "record %s\\n" $n | dd of=/dev/data bs=512 seek=$n conv=notrunc,fsync 2>/dev/null'
    : 'echo "record $n" >>/data/log; sync /data/log';
  const acknowledged = [];
  let [next, isOver] = [1, false];
  const burst = async () => {
    const pods = await at.cluster.list(Pods, { namespace });
    const pod = pods.find((each) => each.metadata.name.startsWith(prefix) && isReady(each));
    if (!pod) return;
    const script = `n=${next}; while [ $n -lt ${next + BURST} ]; do ${append}; echo $n; n=$((n + 1)); sleep 0.1; done`;
    next += BURST;
    const session = await execOver(at.cluster.connection, { pod, container: "main", command: ["sh", "-ec", script] });
    session.stdin.end();
    session.stderr.resume();
    const [output] = await Promise.all([text(session.stdout), session.exitCode.catch(() => {})]);
    acknowledged.push(
      ...output
        .split("\n")
        .slice(0, -1)
        .filter((line) => /^\d+$/.test(line)),
    );
  };
  const loop = (async () => {
    // A pod may stop at any moment, and then nothing more is acknowledged.
    while (!isOver)
      await burst()
        .catch(() => {})
        .then(() => sleep(20));
  })();
  const moreRecords = () => {
    const count = acknowledged.length;
    return eventually(() => expect(acknowledged.length).toBeGreaterThan(count));
  };
  await moreRecords();
  const stop = () => {
    isOver = true;
    return loop;
  };
  return {
    stop,
    async verify(reader = prefix, home = namespace) {
      if (!isOver) await moreRecords().finally(stop);
      const read = isBlock ? `head -c ${next * 512} /dev/data | tr -d '\\000'` : "cat /data/log";
      const found = new Set((await inPod(at, await at.running(reader, home), read)).split("\n"));
      expect(acknowledged.filter((number) => !found.has(`record ${number}`))).toEqual([]);
    },
  };
}

export async function newClass(at, suffix, fields = {}) {
  const name = `${at.name}-${suffix}`;
  await at.create(StorageClasses, name, { provisioner: LOCAL, volumeBindingMode: "WaitForFirstConsumer", ...fields });
  return name;
}

export function snapshotClass(at, driver = LOCAL, deletionPolicy = "Delete") {
  const metadata = { name: driver, annotations: { "snapshot.storage.kubernetes.io/is-default-class": "true" } };
  return at.create(SnapshotClasses, driver, { metadata, driver, deletionPolicy }).catch((error) => {
    if (error.reason !== "AlreadyExists") throw error;
  });
}

/** A Deployment "db" on a claim "data". */
export async function deployed(at, spec = {}) {
  const isBlock = spec.volumeMode === "Block";
  await at.create(Claims, "data", { spec: { ...at.claimSpec, ...spec } });
  const { template, selector } = at.setSpec();
  const [main] = template.spec.containers;
  const container = isBlock
    ? { ...main, volumeMounts: [], volumeDevices: [{ name: "data", devicePath: "/dev/data" }] }
    : main;
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
  const pod = { ...template, spec: { ...template.spec, containers: [container], volumes } };
  await at.create(Deployments, "db", { spec: { selector, template: pod, strategy: { type: "Recreate" } } });
  const records = await writer(at, "db", { isBlock });
  return { records, old: await at.volumeOf("data") };
}

/** No claim, pod, snapshot, finalizer or hold of the repair's is left. */
export function expectTidy(at) {
  return eventually(async () => {
    const lists = await Promise.all(
      [Claims, Pods, Snapshots].map((kind) => at.cluster.list(kind, { namespace: at.name })),
    );
    const volumes = (await at.cluster.list(Volumes)).filter(({ spec }) => spec.claimRef?.namespace === at.name);
    const marks = [...lists.flat(), ...volumes].map(({ metadata }) =>
      JSON.stringify({ ...metadata, managedFields: [] }),
    );
    expect(marks.filter((each) => /fix\.stowage\/(scratch|stopped|held-by)/.test(each))).toEqual([]);
  });
}

async function expectMoved(at, old, wanted = {}, claim = "data") {
  const volume = await at.volumeOf(claim);
  expect(volume.metadata.name).not.toBe(old.metadata.name);
  expect(volume.spec).toMatchObject({ persistentVolumeReclaimPolicy: "Delete", ...wanted });
  await at.phase(Volumes, old.metadata.name, "Released");
  expect((await at.get(Volumes, old.metadata.name)).spec.persistentVolumeReclaimPolicy).toBe("Retain");
}

async function zoneOf(at, prefix) {
  const node = await at.get(Nodes, (await at.running(prefix)).spec.nodeName);
  return node.metadata.labels["topology.kubernetes.io/zone"];
}

/** A claim that moves with these flags. `choose` may make classes, and gives the flags, the words to expect, and the volume's fields. */
function single(choose, spec = async (_) => ({})) {
  return async (at) => {
    const { records, old } = await deployed(at, await spec(at));
    const [flags, says, fields] = await choose(at);
    return {
      words: ["move", "pvc/data", ...flags],
      says,
      records: [records],
      old,
      check: () => expectMoved(at, old, fields),
    };
  };
}

const toClass =
  (says, ...flags) =>
  async (at) => {
    const storageClassName = await newClass(at, "new");
    return [["--class", storageClassName, ...flags], says, { storageClassName }];
  };
const zonal = async (at) => ({ storageClassName: await newClass(at, "zonal") });
const toOtherZone =
  (says, ...flags) =>
  async (at) => {
    const zone = (await zoneOf(at, "db")) === "zone-a" ? "zone-b" : "zone-a";
    const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions: [{ values: [zone] }] }] } };
    return [["--zone", zone, ...flags], says, { nodeAffinity }];
  };

export const MOVES = {
  "to another class, by a copy": single(toClass("with rsync", "--by", "copy")),
  "to another class, by a clone": single(toClass("from a clone")),
  "to another class, by a snapshot": single((at) =>
    snapshotClass(at).then(() => toClass("from a snapshot", "--by", "snapshot")(at)),
  ),
  "to another zone, by a copy between two pods": single(toOtherZone("through this machine", "--by", "copy"), zonal),
  "to another zone, by a clone": single(toOtherZone("from a clone"), zonal),
  "to a smaller disk": single(() => [["--size", "16Mi"], "the new disk is smaller", { capacity: { storage: "16Mi" } }]),
  "to another access mode": single(() => [
    ["--access-mode", "RWX"],
    "from a clone",
    { accessModes: ["ReadWriteMany"] },
  ]),
  "of a claim that only one pod may mount": single(toClass("for the whole copy", "--by", "copy"), async () => ({
    accessModes: ["ReadWriteOncePod"],
  })),
  "of a Block volume": single(
    async (at) => {
      const [flags, says, fields] = await toClass("with rsync", "--by", "copy", "--size", "48Mi")(at);
      return [flags, says, { ...fields, volumeMode: "Block", capacity: { storage: "48Mi" } }];
    },
    async () => ({ volumeMode: "Block" }),
  ),
  async "to another class, by its attributes"(at) {
    const { records, old } = await deployed(at);
    const pod = await at.running("db");
    const { parameters } = await at.get(StorageClasses, at.name);
    const tier = { tier: at.name };
    await at.create(AttributesClasses, at.name, { driverName: LOCAL, parameters: tier });
    return {
      words: ["move", "pvc/data", "--class", await newClass(at, "new", { parameters: { ...parameters, ...tier } })],
      says: `VolumeAttributesClass ${at.name}`,
      records: [records],
      async check() {
        const spec = { volumeAttributesClassName: at.name };
        expect(await at.volumeOf("data")).toMatchObject({ metadata: { name: old.metadata.name }, spec });
        expect((await at.running("db")).metadata.uid).toBe(pod.metadata.uid);
      },
    };
  },
  async "to another name"(at) {
    const { records, old } = await deployed(at);
    return {
      words: ["move", "pvc/data", "--to", "renamed"],
      says: "Nothing is copied",
      records: [records],
      async check() {
        expect((await at.volumeOf("renamed")).spec).toMatchObject({
          csi: old.spec.csi,
          persistentVolumeReclaimPolicy: "Delete",
        });
        expect(await at.get(Claims, "data")).toBeUndefined();
      },
    };
  },
  async "to another namespace"(at) {
    const { records } = await deployed(at);
    const home = `${at.name}-new`;
    await at.create(Namespaces, home);
    await expect(at.stowage("fix", "move", "pvc/data", "--to", `${home}/data`, "-n", at.name, "--yes")).rejects.toThrow(
      "cannot follow",
    );
    await records.stop();
    await at.remove(Deployments, "db");
    await eventually(async () => expect(await at.cluster.list(Pods, { namespace: at.name })).toEqual([]));
    return {
      words: ["move", "pvc/data", "--to", `${home}/data`],
      says: "Nothing is copied",
      records: [],
      check: () => at.pod("reader", "data", home).then(() => records.verify("reader", home)),
    };
  },
  async "of a StatefulSet, under its disruption budget"(at) {
    const pods = ["db-0", "db-1", "db-2"];
    const policy = { whenScaled: "Delete", whenDeleted: "Delete" };
    await at.set({ replicas: 3, persistentVolumeClaimRetentionPolicy: policy });
    await at.create(DisruptionBudgets, "db", { spec: { maxUnavailable: 1, selector: { matchLabels: LABELS } } });
    const records = [];
    for (const pod of pods) records.push(await writer(at, pod));
    const olds = await Promise.all(pods.map((pod) => at.volumeOf(`data-${pod}`)));
    const storageClassName = await newClass(at, "new");
    const ready = new Set();
    let [isWatching, fewestReady] = [false, 3];
    const unfollow = await at.cluster.follow(Pods, ({ type, object }) => {
      const { name, namespace, deletionTimestamp } = object.metadata;
      if (namespace !== at.name || !pods.includes(name)) return;
      ready[type !== "DELETED" && isReady(object) && !deletionTimestamp ? "add" : "delete"](name);
      if (isWatching) fewestReady = Math.min(fewestReady, ready.size);
    });
    isWatching = true;
    return {
      words: ["move", "sts/db", "--class", storageClassName, "--size", "24Mi"],
      says: "Check that each claim's data fits",
      records,
      async check() {
        unfollow();
        expect(fewestReady).toBe(2);
        const wanted = { storageClassName, capacity: { storage: "24Mi" } };
        for (const [index, pod] of pods.entries()) await expectMoved(at, olds[index], wanted, `data-${pod}`);
        const { metadata, spec } = await at.get(StatefulSets, "db");
        expect(spec.volumeClaimTemplates[0].spec).toMatchObject({
          storageClassName,
          resources: { requests: wanted.capacity },
        });
        await eventually(async () =>
          expect((await at.get(Claims, "data-db-0")).metadata.ownerReferences).toMatchObject([{ uid: metadata.uid }]),
        );
      },
    };
  },
};

export async function expectMove(at, { says, records, check }, output) {
  expect(output).toContain(says);
  expect(output).toContain("Done.");
  for (const each of records) await each.verify();
  await check();
  await expectTidy(at);
}

/** A set is snapshotted with its pods stopped, damaged, restored, and put back to its damaged state by `undo`. */
export async function expectRestore(at, driver = LOCAL) {
  const pods = ["db-0", "db-1", "db-2"];
  const run = (...words) => at.stowage(...words, "-n", at.name, "--yes");
  await snapshotClass(at, driver);
  await at.set({ replicas: 3, podManagementPolicy: "Parallel" });
  const records = await Promise.all(pods.map((pod) => writer(at, pod)));
  await Promise.all(records.map(({ stop }) => stop()));
  await run("fix", "snapshot", "sts/db", "--name", "night", "--stop");
  for (const pod of pods) await inPod(at, await at.running(pod), "echo damaged >/data/log; sync");
  await run("fix", "restore", "sts/db", "--snapshot", "night");
  for (const each of records) await each.verify();
  await expectTidy(at);
  await run("undo", "sts/db");
  for (const pod of pods) expect(await inPod(at, await at.running(pod), "cat /data/log")).toBe("damaged");
}
