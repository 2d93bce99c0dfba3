import { expect, test } from "vitest";
import { claim, pod } from "../../test/support/api.js";
import { formatQuantity } from "../kube/quantity.js";
import { usageOf } from "./quota.js";

function charged(object, names, spec = {}) {
  const quota = { spec: { hard: Object.fromEntries(names.map((name) => [name, "1"])), ...spec } };
  return Object.fromEntries([...usageOf(object, quota)].map(([name, amount]) => [name, formatQuantity(amount)]));
}

test("a claim is charged under its own class, for the larger of its request and its allocation", () => {
  const shrinking = {
    ...claim("data", "2Gi", { storageClassName: "fast" }),
    status: { allocatedResources: { storage: "9Gi" } },
  };
  const [fast, slow] = ["fast", "slow"].map((name) => `${name}.storageclass.storage.k8s.io/requests.storage`);
  expect(charged(shrinking, [fast, slow, "persistentvolumeclaims", "pods"])).toEqual({
    [fast]: "9Gi",
    persistentvolumeclaims: "1",
  });
});

test("a pod is charged its peak while it runs, by the quotas whose scope it is in", () => {
  const using = (cpu, more = {}) => ({ resources: { requests: { cpu } }, ...more });
  const running = pod("db", {
    initContainers: [using("100m", { restartPolicy: "Always" }), using("1")],
    containers: [using("500m")],
  });
  expect(charged(running, ["pods", "requests.cpu"])).toEqual({ pods: "1", "requests.cpu": "1100m" });
  expect(charged(running, ["pods"], { scopes: ["BestEffort"] })).toEqual({});
  expect(charged({ ...running, status: { phase: "Succeeded" } }, ["pods", "count/pods"])).toEqual({
    "count/pods": "1",
  });
});

test("any other object is counted", () => {
  const policy = { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", metadata: {} };
  expect(charged(policy, ["count/networkpolicies.networking.k8s.io"])).toEqual({
    "count/networkpolicies.networking.k8s.io": "1",
  });
});
