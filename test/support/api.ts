import { ApiServer } from "../../src/apiserver/api-server.js";
import { createApp } from "../../src/apiserver/http/app.js";
import { Namespaces } from "../../src/kube/kinds.js";
import { systemRandom } from "../../src/kube/random.js";
import { Store } from "../../src/store/store.js";

export const CORE = "/api/v1/namespaces/default";
export const APPS = "/apis/apps/v1/namespaces/default";
export const CLAIMS = `${CORE}/persistentvolumeclaims`;
export const TABLE = { accept: "application/json;as=Table;v=v1;g=meta.k8s.io" };

const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  json: "application/json-patch+json",
  apply: "application/apply-patch+yaml",
};

function manualClock() {
  let nowMs = Date.parse("2030-01-01T00:00:00Z");
  const timers = new Set<{ timeMs: number; callback: () => void }>();
  return {
    now: () => nowMs,
    at(timeMs, _purpose, callback) {
      const timer = { timeMs, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    async advance(durationMs) {
      nowMs += durationMs;
      for (const timer of [...timers]) if (timer.timeMs <= nowMs && timers.delete(timer)) timer.callback();
      await new Promise(setImmediate);
    },
  };
}

/** An API server with the namespace "default", called through its Hono app with no port. */
export async function testApi({ store = Store.inMemory(), ...options } = {}) {
  const clock = manualClock();
  const api = new ApiServer({ store, clock, random: systemRandom, ...options });
  const app = createApp(api, { token: "token", isReady: () => true });
  if (!(await api.cluster.get(Namespaces, "default"))) {
    await api.cluster.create(Namespaces, { apiVersion: "v1", kind: "Namespace", metadata: { name: "default" } });
  }

  /** The method may also be a type of patch. */
  const request = (method, path, body?, headers = {}) =>
    app.request(path, {
      method: method in PATCH_TYPES ? "PATCH" : method,
      body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
      headers: {
        authorization: "Bearer token",
        "content-type": PATCH_TYPES[method] ?? "application/json",
        "user-agent": "test/1",
        ...headers,
      },
    });
  const send = async (method, path, body?, headers = {}) => (await request(method, path, body, headers)).json();

  /** Gives a function that reads the next event, or undefined at the end. */
  async function watch(path, headers = {}) {
    const response = await request("GET", `${path}${path.includes("?") ? "&" : "?"}watch=1`, undefined, headers);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    const lines = [];
    return async () => {
      if (lines.length === 0) lines.push(...((await reader.read()).value?.trim().split("\n") ?? []));
      return lines.length > 0 ? JSON.parse(lines.shift()) : undefined;
    };
  }
  return { api, cluster: api.cluster, store, clock, app, request, send, watch };
}

export function claim(name, storage = "1Gi", spec = {}) {
  return {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name, namespace: "default" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } }, ...spec },
  };
}

export function pod(name, spec = {}) {
  const metadata = { name, namespace: "default", labels: { app: "db" } };
  return { apiVersion: "v1", kind: "Pod", metadata, spec: { containers: [{ name: "main", image: "db:1" }], ...spec } };
}

export function workload(kind, name, spec = {}) {
  const { metadata, spec: podSpec } = pod(name);
  const template = { metadata: { labels: metadata.labels }, spec: podSpec };
  const selector = { matchLabels: metadata.labels };
  return { apiVersion: "apps/v1", kind, metadata: { name }, spec: { selector, template, ...spec } };
}

export function configMap(name, labels?) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace: "default", labels } };
}
