import { describe, expect, test } from "vitest";
import { CLAIMS, CORE, claim, pod, testApi } from "../../../test/support/api.js";
import { Claims, Pods } from "../../kube/kinds.js";
import { Store } from "../../store/store.js";

const CLASSES = "/apis/storage.k8s.io/v1/storageclasses";
const resizeTo = (storage) => ({ spec: { resources: { requests: { storage } } } });

describe("claims", () => {
  test("only an omitted class becomes the default", async () => {
    const { send } = await testApi();
    const annotations = { "storageclass.kubernetes.io/is-default-class": "true" };
    await send("POST", CLASSES, { metadata: { name: "fast", annotations }, provisioner: "a.b/c" });
    expect((await send("POST", CLAIMS, claim("a"))).spec.storageClassName).toBe("fast");
    expect((await send("POST", CLAIMS, claim("b", "1Gi", { storageClassName: "" }))).spec.storageClassName).toBe("");
  });

  test("a request grows when bound and allowed, and falls back only to above the capacity", async () => {
    const { send } = await testApi();
    const path = `${CLAIMS}/data`;
    await send("POST", CLASSES, { metadata: { name: "fast" }, provisioner: "a.b/c" });
    await send("POST", CLAIMS, claim("data", "1Gi", { storageClassName: "fast" }));
    expect((await send("merge", path, resizeTo("9Gi"))).message).toContain("spec is immutable");
    await send("merge", `${path}/status`, { status: { phase: "Bound", capacity: { storage: "1Gi" } } });
    expect((await send("merge", path, resizeTo("9Gi"))).message).toContain("must support resize");
    await send("merge", `${CLASSES}/fast`, { allowVolumeExpansion: true });
    for (const size of ["9Gi", "2Gi"]) expect(await send("merge", path, resizeTo(size))).toMatchObject(resizeTo(size));
    expect((await send("merge", path, resizeTo("1Gi"))).message).toContain("can not be less than status.capacity");
  });

  test.each([true, false])(
    "a source in another namespace, and ReferenceGrant, exist only behind the gate (%s)",
    async (isOn) => {
      const { send, request } = await testApi({ featureGates: { CrossNamespaceVolumeDataSource: isOn } });
      const dataSourceRef = {
        apiGroup: "snapshot.storage.k8s.io",
        kind: "VolumeSnapshot",
        name: "s",
        namespace: "other",
      };
      const { spec } = await send("POST", CLAIMS, claim("data", "1Gi", { dataSourceRef }));
      expect([spec.dataSource, spec.dataSourceRef]).toEqual([undefined, isOn ? dataSourceRef : undefined]);
      expect((await request("GET", "/apis/gateway.networking.k8s.io/v1beta1/referencegrants")).ok).toBe(isOn);
    },
  );

  test("a LimitRange bounds their size", async () => {
    const { send } = await testApi();
    const limits = [{ type: "PersistentVolumeClaim", max: { storage: "3Gi" } }];
    await send("POST", `${CORE}/limitranges`, { metadata: { name: "sizes" }, spec: { limits } });
    expect((await send("POST", CLAIMS, claim("data", "4Gi"))).message).toContain(
      "maximum storage usage per PersistentVolumeClaim is 3Gi, but request is 4Gi",
    );
  });

  test("a quota holds against creates that are all waiting for the disk", async () => {
    const disk = { write: () => new Promise(setImmediate), close: async () => {} };
    const { send, cluster } = await testApi({ store: new Store({ revision: 1, collections: new Map() }, disk) });
    const hard = { "requests.storage": "5Gi" };
    await send("POST", `${CORE}/resourcequotas`, { metadata: { name: "disks" }, spec: { hard } });
    await send("merge", `${CORE}/resourcequotas/disks/status`, { status: { hard, used: { "requests.storage": "0" } } });
    const outcomes = await Promise.allSettled(
      Array.from({ length: 20 }, (_, n) => cluster.create(Claims, claim(`c${n}`, "2Gi"))),
    );
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(2);
    expect(outcomes.at(-1).reason.message).toContain(
      "requested: requests.storage=2Gi, used: requests.storage=4Gi, limited: requests.storage=5Gi",
    );
  });
});

describe("pods", () => {
  test("admission fills in tolerations, the account and the QoS class", async () => {
    const { cluster } = await testApi();
    const containers = [{ name: "main", image: "db", resources: { limits: { cpu: "1", memory: "1Gi" } } }];
    expect(await cluster.create(Pods, pod("db", { containers }))).toMatchObject({
      spec: {
        serviceAccountName: "default",
        tolerations: [{ tolerationSeconds: 300 }, { tolerationSeconds: 300 }],
        containers: [{ imagePullPolicy: "Always" }],
      },
      status: { phase: "Pending", qosClass: "Guaranteed" },
    });
  });

  test("a budget lets as many be evicted as it allows", async () => {
    const { send } = await testApi();
    const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    await send("POST", budgets, { metadata: { name: "db" }, spec: { minAvailable: 1, selector: {} } });
    await send("merge", `${budgets}/db/status`, {
      status: { observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1 },
    });
    const codes = [];
    for (const name of ["a", "b"]) {
      await send("POST", `${CORE}/pods`, pod(name, { nodeName: "node-1" }));
      await send("merge", `${CORE}/pods/${name}/status`, {
        status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
      });
      codes.push((await send("POST", `${CORE}/pods/${name}/eviction`, { metadata: { name } })).code);
    }
    expect(codes).toEqual([201, 429]);
    expect((await send("GET", `${CORE}/pods/a`)).metadata.deletionGracePeriodSeconds).toBe(30);
  });

  test("what is not there says so", async () => {
    const { send, request } = await testApi();
    await send("POST", `${CORE}/pods`, pod("db"));
    expect((await send("GET", `${CORE}/pods/db/log`)).message).toContain("Stowage keeps no logs");
    const stored = await request("POST", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", {
      metadata: { name: "w" },
    });
    expect(stored.headers.get("warning")).toContain("calls no webhooks");
  });
});

test("a Service keeps its address and ports across a PUT that omits them, and no other gets them", async () => {
  const { send } = await testApi();
  const service = (name, spec) => ({
    metadata: { name },
    spec: { type: "NodePort", ports: [{ port: 80, targetPort: 0 }], ...spec },
  });
  const { spec } = await send("POST", `${CORE}/services`, service("a"));
  expect(spec).toMatchObject({
    clusterIP: expect.stringMatching(/^10\.96\./),
    ports: [{ targetPort: 80, nodePort: expect.any(Number) }],
  });
  expect((await send("PUT", `${CORE}/services/a`, service("a"))).spec).toEqual(spec);
  for (const taken of [{ clusterIP: spec.clusterIP }, { ports: spec.ports }]) {
    expect((await send("POST", `${CORE}/services`, service("b", taken))).message).toContain("already allocated");
  }
  await send("DELETE", `${CORE}/services/a`);
  expect((await send("POST", `${CORE}/services`, service("b", spec))).spec).toEqual(spec);
});

test("a Job selects its pods by its own UID", async () => {
  const { send } = await testApi();
  const job = {
    metadata: { name: "hook" },
    spec: { template: { spec: pod("hook", { restartPolicy: "Never" }).spec } },
  };
  const { metadata, spec } = await send("POST", "/apis/batch/v1/namespaces/default/jobs", job);
  expect(spec.selector.matchLabels).toEqual({ "batch.kubernetes.io/controller-uid": metadata.uid });
  expect(spec.template.metadata.labels).toMatchObject({ ...spec.selector.matchLabels, "job-name": "hook" });
});

test("an immutable Secret takes stringData once", async () => {
  const { send } = await testApi();
  const secret = await send(
    "POST",
    `${CORE}/secrets`,
    '{"metadata":{"name":"s"},"immutable":true,"stringData":{"__proto__":"b"}}',
  );
  expect([Object.entries(secret.data), secret.stringData]).toEqual([[["__proto__", "Yg=="]], undefined]);
  expect((await send("merge", `${CORE}/secrets/s`, { stringData: { a: "c" } })).message).toContain(
    "field is immutable",
  );
});

test("an edit through autoscaling/v1 keeps the metrics that it cannot show", async () => {
  const { send } = await testApi();
  const path = (version) => `/apis/autoscaling/${version}/namespaces/default/horizontalpodautoscalers`;
  const metrics = [
    { type: "Resource", resource: { name: "memory", target: { type: "Utilization", averageUtilization: 50 } } },
  ];
  await send("POST", path("v2"), { metadata: { name: "h" }, spec: { maxReplicas: 2, metrics } });
  await send("merge", `${path("v1")}/h`, { spec: { maxReplicas: 3 } });
  expect((await send("GET", `${path("v2")}/h`)).spec).toMatchObject({ maxReplicas: 3, metrics });
});
