import protobuf from "protobufjs/minimal.js";
import { describe, expect, test } from "vitest";
import { APPS, CLAIMS, CORE, claim, configMap, pod, TABLE, testApi, workload } from "../../test/support/api.js";
import { Claims, ConfigMaps, Events, Namespaces, Pods } from "../kube/kinds.js";

test("a follower hears of a write before its promise resolves, and not of one that changes nothing", async () => {
  const { cluster } = await testApi();
  const heard = [];
  await cluster.follow(Claims, ({ type, object }) => heard.push([type, object.metadata.resourceVersion]));
  const created = await cluster.create(Claims, claim("data"));
  expect(heard).toEqual([["ADDED", created.metadata.resourceVersion]]);
  expect(await cluster.update(Claims, { ...created, spec: { ...created.spec, volumeName: undefined } })).toBe(created);
  const held = await cluster.delete(Claims, "default/data");
  const gone = await cluster.update(Claims, { ...held, metadata: { ...held.metadata, finalizers: undefined } });
  expect(heard.slice(1)).toEqual([
    ["MODIFIED", held.metadata.resourceVersion],
    ["DELETED", gone.metadata.resourceVersion],
  ]);
});

test("an update shares what it leaves alone, and a stale one conflicts", async () => {
  const { cluster } = await testApi();
  const created = await cluster.create(Claims, claim("data"));
  const bound = await cluster.update(Claims, { ...created, status: { phase: "Bound" } }, { subresource: "status" });
  expect(bound.spec).toBe(created.spec);
  await expect(cluster.update(Claims, created)).rejects.toMatchObject({ reason: "Conflict" });
  await expect(cluster.delete(Claims, "default/data", { preconditions: { uid: "other" } })).rejects.toMatchObject({
    reason: "Conflict",
  });
});

test("spec and status are written apart, and only the spec counts as a generation", async () => {
  const { send } = await testApi();
  const path = `${APPS}/statefulsets/db`;
  await send("POST", `${APPS}/statefulsets`, workload("StatefulSet", "db"));
  const change = (replicas) => ({ spec: { replicas }, status: { replicas } });
  await send("merge", path, change(2));
  expect(await send("merge", `${path}/status`, change(3))).toMatchObject({
    metadata: { generation: 2 },
    spec: { replicas: 2 },
    status: { replicas: 3 },
  });
  expect(await send("merge", `${path}/scale`, { spec: { replicas: 5 } })).toMatchObject({
    kind: "Scale",
    spec: { replicas: 5 },
    status: { selector: "app=db" },
  });
  expect((await send("GET", path, undefined, TABLE)).rows[0].cells).toEqual(["db", "0/5", "0s", "main", "db:1"]);
});

test("unknown fields are refused, reported or dropped as the request asks", async () => {
  const { send, request } = await testApi();
  const body = claim("data", "1.5Gi", { "colo\nür": "red" });
  expect((await send("POST", `${CLAIMS}?fieldValidation=Strict`, body)).message).toContain(
    "strict decoding error: unknown field",
  );
  const response = await request("POST", `${CLAIMS}?dryRun=All`, body);
  expect(response.headers.get("warning")).toMatch(/^299 - "unknown field \\"spec\.colo[ -~]+$/);
  expect((await response.json()).spec).toEqual(claim("data", "1536Mi", { volumeMode: "Filesystem" }).spec);
  expect((await send("GET", CLAIMS)).items).toEqual([]);
});

test.each([
  ["not JSON", "{", 400],
  ["not an object", "[]", 400],
  ["of the wrong type", { spec: { accessModes: 7 } }, 400],
  ["empty", {}, 422],
  ["nested too deeply", `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, 400],
  ["too large", JSON.stringify("x".repeat(4_000_000)), 413],
])("a body that is %s is refused", async (_, body, code) => {
  expect(await (await testApi()).send("POST", CLAIMS, body)).toMatchObject({ kind: "Status", code });
});

test("no kind fails inside the server on an object with only a name", async () => {
  const { cluster, send } = await testApi();
  for (const { apiVersion, kind, plural, namespaced } of await cluster.kinds()) {
    const path = `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${namespaced ? "/namespaces/default" : ""}/${plural}`;
    const answer = await send("POST", path, { apiVersion, kind, metadata: { name: "bare" } });
    expect([kind, answer.code ?? 201], answer.message).toEqual([kind, expect.toBeOneOf([201, 422])]);
    expect((await send("GET", path, undefined, TABLE)).kind, kind).toBe("Table");
  }
});

test("a protobuf body means what its JSON means", async () => {
  const field = (number, ...parts) =>
    protobuf.Writer.create()
      .uint32(number * 8 + 2)
      .bytes(Buffer.concat(parts.map((part) => Buffer.from(part))))
      .finish();
  const secret = [field(1, field(1, "db"), field(2)), field(2, field(1, "password"), field(2, "open")), field(3)];
  const body = Buffer.concat([Buffer.from("k8s\0"), field(1, field(1, "v1"), field(2, "Secret")), field(2, ...secret)]);
  const { send } = await testApi();
  const headers = { "content-type": "application/vnd.kubernetes.protobuf" };
  expect(await send("POST", `${CORE}/secrets`, body, headers)).toMatchObject({
    metadata: { name: "db" },
    type: "Opaque",
    data: { password: btoa("open") },
  });
  expect((await send("POST", `${CORE}/secrets`, body.subarray(0, -5), headers)).code).toBe(400);
});

describe("server-side apply", () => {
  const path = `${APPS}/deployments/db`;
  const withReplicas = (replicas) => workload("Deployment", "db", { replicas });

  test("conflicts name the owner, and a repeat writes nothing", async () => {
    const { send, clock } = await testApi();
    const first = await send("apply", `${path}?fieldManager=alice`, withReplicas(1));
    await clock.advance(5000);
    expect(await send("apply", `${path}?fieldManager=alice`, withReplicas(1))).toEqual(first);
    await send("merge", `${path}/scale`, { spec: { replicas: 4 } });
    expect((await send("apply", `${path}?fieldManager=alice`, withReplicas(1))).message).toBe(
      'Apply failed with 1 conflict: conflict with "test" with subresource "scale" using apps/v1: .spec.replicas',
    );
    expect((await send("apply", `${path}?fieldManager=alice`, withReplicas(undefined))).spec.replicas).toBe(4);
  });

  test("kubectl takes over what it applied on the client's side", async () => {
    const { send } = await testApi();
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(withReplicas(1)) };
    await send("POST", `${APPS}/deployments`, { ...withReplicas(1), metadata: { name: "db", annotations } });
    expect((await send("apply", `${path}?fieldManager=other`, withReplicas(2))).reason).toBe("Conflict");
    expect((await send("apply", `${path}?fieldManager=kubectl`, withReplicas(2))).spec.replicas).toBe(2);
  });

  test("in process, it keeps no part of the caller's manifest", async () => {
    const { api } = await testApi();
    const manifest = configMap("a", { tier: "gold" });
    const applied = await api.apply(manifest, { manager: "test" });
    manifest.metadata.labels.tier = "silver";
    expect(applied.metadata.labels).toEqual({ tier: "gold" });
  });

  test("in process, it refuses unknown fields and kinds", async () => {
    const { api } = await testApi();
    expect((await api.apply(withReplicas(2), { manager: "test" })).metadata.namespace).toBe("default");
    await expect(api.apply(claim("data", "1Gi", { colour: "red" }), { manager: "test" })).rejects.toThrow(
      ".spec.colour",
    );
    await expect(api.apply({ apiVersion: "v9", kind: "Pod" }, { manager: "test" })).rejects.toThrow(
      "no matches for kind",
    );
  });
});

describe("deletion", () => {
  test("a scheduled pod gets a grace period, which can only shrink", async () => {
    const { cluster } = await testApi();
    await cluster.bind(await cluster.create(Pods, pod("db")), "node-1");
    const deadlineAfter = async (gracePeriodSeconds) =>
      (await cluster.delete(Pods, "default/db", { gracePeriodSeconds })).metadata.deletionTimestamp;
    expect(await deadlineAfter(undefined)).toBe("2030-01-01T00:00:30Z");
    expect(await deadlineAfter(60)).toBe("2030-01-01T00:00:30Z");
    expect(await deadlineAfter(5)).toBe("2030-01-01T00:00:05Z");
    await deadlineAfter(0);
    expect(await cluster.list(Pods)).toEqual([]);
  });

  test.each([
    ["Foreground", "foregroundDeletion"],
    ["Orphan", "orphan"],
  ])("%s leaves the finalizer %s", async (propagationPolicy, finalizer) => {
    const { cluster } = await testApi();
    await cluster.create(ConfigMaps, configMap("a"));
    expect((await cluster.delete(ConfigMaps, "default/a", { propagationPolicy })).metadata.finalizers).toEqual([
      finalizer,
    ]);
  });

  test("a namespace takes nothing new while it terminates, and goes once finalized", async () => {
    const { cluster, send } = await testApi();
    await send("POST", "/api/v1/namespaces", { metadata: { name: "shop" } });
    const terminating = await cluster.delete(Namespaces, "shop");
    expect((await send("POST", "/api/v1/namespaces/shop/configmaps", { metadata: { name: "a" } })).message).toContain(
      "being terminated",
    );
    await cluster.update(Namespaces, { ...terminating, spec: {} });
    expect((await cluster.get(Namespaces, "shop")).status.phase).toBe("Terminating");
    await cluster.update(Namespaces, { ...terminating, spec: {} }, { subresource: "finalize" });
    expect(await cluster.get(Namespaces, "shop")).toBeUndefined();
  });

  test("deletecollection takes only what its selector matches", async () => {
    const { cluster, send } = await testApi();
    await Promise.all(
      [configMap("a", { tier: "gold" }), configMap("b")].map((each) => cluster.create(ConfigMaps, each)),
    );
    await send("DELETE", `${CORE}/configmaps?labelSelector=tier`);
    expect((await cluster.list(ConfigMaps)).map(({ metadata }) => metadata.name)).toEqual(["b"]);
  });

  test("an event goes an hour after its last write, and both event APIs show it until then", async () => {
    const { cluster, clock, send } = await testApi();
    const event = {
      metadata: { name: "e", namespace: "default" },
      involvedObject: { kind: "Node", name: "n" },
      message: "up",
    };
    await cluster.create(Events, event);
    await clock.advance(30 * 60_000);
    await cluster.patch(Events, "default/e", { type: "merge", body: { count: 2 } });
    await clock.advance(59 * 60_000);
    expect((await send("GET", "/apis/events.k8s.io/v1/events?fieldSelector=regarding.name=n")).items).toMatchObject([
      { note: "up", deprecatedCount: 2 },
    ]);
    await clock.advance(60_000);
    expect(await cluster.list(Events)).toEqual([]);
  });
});

test("a restored object keeps its identity, and an unknown kind is served", async () => {
  const { api, send, store } = await testApi();
  const metadata = {
    name: "data",
    namespace: "gone",
    uid: "u",
    deletionTimestamp: "2020-01-01T00:00:00Z",
    finalizers: ["a.b/c"],
  };
  const dataSource = { apiGroup: null, kind: "PersistentVolumeClaim", name: "source" };
  const saved = {
    ...claim("data", "1Gi", { dataSource, dataSourceRef: dataSource }),
    metadata,
    status: { phase: "Bound" },
  };
  await api.restore([saved, { apiVersion: "example.com/v1", kind: "Policy", metadata: { name: "p" }, rules: [1] }]);
  expect(
    await send("json", "/api/v1/namespaces/gone/persistentvolumeclaims/data", [
      { op: "add", path: "/metadata/labels", value: { a: "b" } },
    ]),
  ).toMatchObject({ metadata, status: { phase: "Bound" } });
  const fork = await testApi({ store: store.fork() });
  expect((await fork.send("GET", "/apis/example.com/v1/policies/p")).rules).toEqual([1]);
  await expect(api.restore([{ ...saved, spec: 7 }])).rejects.toThrow('PersistentVolumeClaim "data" cannot be loaded');
});
