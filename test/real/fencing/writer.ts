import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { tolerate } from "../../../src/drivers/linux/programs.js";
import { Attachments, Claims, StatefulSets, StorageClasses, Volumes } from "../../../src/kube/kinds.js";
import { type CephKind, cluster, create, eventually, LAB, nameInCeph, sh, withSubvolume } from "../lab.js";

// It goes on after errors, as a careless program would. What it is told goes to the node's own disk.
const SCRIPT = `trap exit TERM
n=0
while :; do
  n=$((n + 1))
  if echo "$NODE $n" | dd conv=fsync status=none >>/data/records; then told=acknowledged; else told=failed; fi
  echo "$NODE $n" >>/node/$NAME.$told
  sleep 0.1
done`;

const linesOf = (path: string) => (existsSync(path) ? readFileSync(path, "latin1").split("\n").filter(Boolean) : []);

/** A StatefulSet of one pod that appends numbered records, each with fsync. It starts on `node`, and moves to node-1. */
export async function startWriter(kind: CephKind, name: string, node: string) {
  const template = (on: string) => ({
    metadata: { labels: { app: name } },
    spec: {
      nodeSelector: { "kubernetes.io/hostname": on },
      terminationGracePeriodSeconds: 2,
      containers: [
        {
          name: "main",
          image: "busybox:1.36",
          command: ["sh", "-c", SCRIPT],
          env: [
            { name: "NAME", value: name },
            { name: "NODE", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } },
          ],
          volumeMounts: [
            { name: "data", mountPath: "/data" },
            { name: "node", mountPath: "/node" },
          ],
        },
      ],
      volumes: [
        { name: "data", persistentVolumeClaim: { claimName: name } },
        { name: "node", hostPath: { path: "/tmp" } },
      ],
    },
  });
  const told = (on: string, what: "acknowledged" | "failed") => linesOf(join(LAB, on, "tmp", `${name}.${what}`));
  const change = (spec: object) => cluster.patch(StatefulSets, `default/${name}`, { type: "merge", body: { spec } });

  await create(StorageClasses, name, { provisioner: `${kind}.csi.stowage` });
  await create(Claims, name, {
    spec: { storageClassName: name, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "32Mi" } } },
  });
  await create(StatefulSets, name, {
    spec: { selector: { matchLabels: { app: name } }, updateStrategy: { type: "OnDelete" }, template: template(node) },
  });
  await eventually(() => expect(told(node, "acknowledged").length).toBeGreaterThan(20));
  await change({ template: template("node-1") });

  const volumeName = (await cluster.get(Claims, `default/${name}`))?.spec.volumeName ?? "";
  const image = nameInCeph((await cluster.get(Volumes, volumeName))?.spec.csi?.volumeHandle);
  const attachments = async () =>
    (await cluster.list(Attachments)).filter(({ spec }) => spec.source.persistentVolumeName === volumeName);

  async function storedRecords() {
    if (kind === "cephfs") return withSubvolume(image, (folder) => linesOf(join(folder, "records")));
    const copy = join(LAB, `${name}.img`);
    await sh("rbd", "export", "--no-progress", image, copy);
    await sh("e2fsck", "-fy", copy).catch(tolerate(1));
    const records = await sh("debugfs", "-R", "cat /records", copy);
    rmSync(copy);
    return records.split("\n").filter(Boolean);
  }

  /** Stops the pod, and compares what Ceph holds with what the writers were told. No page cache has a say. */
  async function finish() {
    await change({ replicas: 0 });
    await eventually(async () => expect(await attachments()).toEqual([]));
    const records = await storedRecords();
    const acknowledged = [...told(node, "acknowledged"), ...told("node-1", "acknowledged")];
    const takeover = records.findIndex((record) => record.startsWith("node-1 "));
    return {
      acknowledged: acknowledged.length,
      lost: acknowledged.filter((record) => !records.includes(record)).length,
      late: takeover < 0 ? 0 : records.slice(takeover).filter((record) => record.startsWith(`${node} `)).length,
    };
  }
  return { image, told, attachments, finish };
}
