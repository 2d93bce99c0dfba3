import { expect, test } from "vitest";
import { Inventory } from "../../inventory/inventory.js";
import { nodesForDisks, nodesForPod } from "./nodes.js";

const HOSTNAME = "kubernetes.io/hostname";
const object = (kind, name, labels, fields) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, uid: name, labels },
  ...fields,
});
const nodes = (count) =>
  Array.from({ length: count }, (_, index) =>
    object("Node", `n${index}`, { [HOSTNAME]: `n${index}`, zone: `z${index % 3}` }, { spec: {} }),
  );
const local = object("PersistentVolume", "local", undefined, {
  spec: {
    claimRef: { namespace: "shop", name: "data" },
    nodeAffinity: {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: HOSTNAME, operator: "In", values: ["n777"] }] }] },
    },
  },
});
const pod = (name, spec = {}) => object("Pod", name, undefined, { spec: { containers: [], ...spec } });
const found = async (part, count = 1000) =>
  (await part.find(Inventory.of([...nodes(count), local]))).map(({ metadata }) => metadata);

test("among many nodes, a pod is offered a few of each sort that it may run on", async () => {
  expect(
    (await found(nodesForPod(pod("a"))))
      .map(({ labels }) => labels.zone)
      .sort()
      .join(),
  ).toBe("z0,z0,z1,z1,z2,z2");
  expect(await found(nodesForPod(pod("a", { nodeSelector: { [HOSTNAME]: "n500" } })))).toMatchObject([
    { name: "n500" },
  ]);
  expect(await found(nodesForPod(pod("a")), 64)).toHaveLength(64);
});

test("and the node that alone reaches a disk of its namespace", async () => {
  const names = async (namespace) => (await found(nodesForDisks(namespace))).map(({ name }) => name);
  expect(await names("shop")).toEqual([...(await names("other")), "n777"]);
});
