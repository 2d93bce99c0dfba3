import { expect, test } from "vitest";
import { CORE, configMap, testApi } from "../../../test/support/api.js";
import { ConfigMaps } from "../../kube/kinds.js";
import { HISTORY_LENGTH } from "../../store/collection.js";
import { MAX_OPEN_WATCHES } from "../limits.js";

const MAPS = `${CORE}/configmaps`;
const summary = ({ type, object }) => `${type} ${object.metadata.name}`;
const namesIn = ({ items }) => items.map(({ metadata }) => metadata.name);

test("only health and version need no token", async () => {
  const { app } = await testApi();
  const codes = ["/readyz", "/livez", "/healthz", "/version", "/api", "/openapi/v3", MAPS, "/stowage/x"].map(
    async (path) => (await app.request(path, { headers: { authorization: "Bearer other" } })).status,
  );
  expect(await Promise.all(codes)).toEqual([200, 200, 200, 200, 401, 401, 401, 401]);
});

test("every page of a list shows the moment of the first", async () => {
  const { cluster, send } = await testApi();
  for (const name of "dbca") await cluster.create(ConfigMaps, configMap(name));
  const first = await send("GET", `${MAPS}?limit=2`);
  await cluster.delete(ConfigMaps, "default/c");
  await cluster.create(ConfigMaps, configMap("e"));
  const second = await send("GET", `${MAPS}?limit=2&continue=${first.metadata.continue}`);
  expect([namesIn(first), first.metadata.remainingItemCount, namesIn(second)]).toEqual([["a", "b"], 2, ["c", "d"]]);
  expect(second.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
});

test("a watch resumes from a list, and follows objects into and out of its selector", async () => {
  const { cluster, send, watch } = await testApi();
  await cluster.create(ConfigMaps, configMap("a"));
  const { metadata } = await send("GET", MAPS);
  for (const labels of [{ tier: "gold" }, { team: "red" }, { tier: null }])
    await send("merge", `${MAPS}/a`, { metadata: { labels } });
  const next = await watch(`${MAPS}?labelSelector=tier&resourceVersion=${metadata.resourceVersion}`);
  expect([await next(), await next(), await next()].map(summary)).toEqual(["ADDED a", "MODIFIED a", "DELETED a"]);
  const pending = next();
  await cluster.create(ConfigMaps, configMap("b", { tier: "gold" }));
  expect(summary(await pending)).toBe("ADDED b");
});

test("initial events end with a bookmark, also when only metadata is wanted", async () => {
  const { cluster, watch } = await testApi();
  const { metadata } = await cluster.create(ConfigMaps, { ...configMap("a"), data: { a: "b" } });
  const accept =
    "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
  const next = await watch(`${MAPS}?sendInitialEvents=true&allowWatchBookmarks=true`, { accept });
  expect((await next()).object).toEqual({ kind: "PartialObjectMetadata", apiVersion: "meta.k8s.io/v1", metadata });
  expect(await next()).toMatchObject({
    type: "BOOKMARK",
    object: {
      metadata: { resourceVersion: metadata.resourceVersion, annotations: { "k8s.io/initial-events-end": "true" } },
    },
  });
});

test("a watcher that falls behind the history is dropped with 410, and an idle one is not", async () => {
  const { api, cluster, request, watch } = await testApi();
  const stalled = await request("GET", `${MAPS}?watch=1`);
  const idle = await watch(`${CORE}/secrets`);
  await api.restore(Array.from({ length: HISTORY_LENGTH * 2 }, (_, n) => configMap(`c${n}`)));
  expect(await stalled.json()).toMatchObject({ type: "ERROR", object: { code: 410, reason: "Expired" } });
  await request("POST", `${CORE}/secrets`, { metadata: { name: "s" } });
  expect(summary(await idle())).toBe("ADDED s");
  expect(await cluster.list(ConfigMaps)).toHaveLength(HISTORY_LENGTH * 2);
});

test("open watches are limited, and a closed one frees its place", async () => {
  const { request } = await testApi();
  const open = () => request("GET", `${MAPS}?watch=1`);
  const [first, ...rest] = await Promise.all(Array.from({ length: MAX_OPEN_WATCHES }, open));
  expect((await open()).status).toBe(429);
  await first.body.cancel();
  const another = await open();
  expect(another.status).toBe(200);
  await Promise.all([another, ...rest].map(({ body }) => body.cancel()));
});

test("discovery lists kinds in both of its forms", async () => {
  const { send } = await testApi();
  expect((await send("GET", "/api/v1")).resources).toContainEqual(
    expect.objectContaining({ name: "pods/eviction", group: "policy", kind: "Eviction" }),
  );
  const { items } = await send("GET", "/apis", undefined, {
    accept: "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
  });
  expect(items.find(({ metadata }) => metadata.name === "autoscaling").versions.map(({ version }) => version)).toEqual([
    "v2",
    "v1",
  ]);
});
