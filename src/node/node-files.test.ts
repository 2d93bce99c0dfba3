import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claim, clusterWith, volume } from "../../test/support/manifests.js";

const pinnedTo = (node, persistentVolumeReclaimPolicy) => {
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [node] }];
  const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions }] } };
  return [
    volume(node, { hostPath: { path: "/tmp/data" }, nodeAffinity, persistentVolumeReclaimPolicy }),
    claim(node, { volumeName: node, storageClassName: "" }),
  ];
};

test.for(["Delete", "Recycle"])("%s of one node's hostPath spares the same path on the others", async (policy) => {
  const nodes = ["node-1", "node-2", "node-3"];
  const cluster = await clusterWith(nodes.flatMap((node) => pinnedTo(node, node === "node-3" ? "Retain" : policy)));
  const files = await Promise.all(nodes.map(async (node) => join(await cluster.volumePath(`pv/${node}`), "file")));
  for (const file of files) await writeFile(file, "kept");
  await cluster.delete("pvc/node-3");
  await cluster.delete("pvc/node-1");
  expect(files.map((file) => existsSync(file))).toEqual([false, true, true]);
});
