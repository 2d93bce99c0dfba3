import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { Guard } from "../../src/guard/guard.js";
import { silentLog } from "../../src/kube/log.js";
import { RemoteCluster } from "../../src/remote/remote-cluster.js";
import { builtInTools } from "../../src/tools/toolbox.js";
import { clientFor, scratchFolder } from "./processes.js";

/* The embedded API server calls no webhooks, so a proxy asks the guard about each write as kube-apiserver would. */

const PATH = /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const OPERATIONS = { POST: "CREATE", PUT: "UPDATE", PATCH: "UPDATE", DELETE: "DELETE" };

/** Undefined for a request that admission never sees: a read, or a write that fails before. */
async function reviewOf(request, username, connection) {
  const { method, path, query, body } = request;
  const [, group = "", version, namespace, resource, name, subResource] = PATH.exec(path) ?? [];
  const operation = OPERATIONS[method];
  if (!operation || !resource) return undefined;
  const isMade = operation !== "DELETE" && subResource !== "eviction";
  const sent = isMade ? undefined : JSON.parse(body ?? "{}");
  try {
    return {
      uid: "1",
      operation,
      resource: { group, version, resource },
      subResource,
      name,
      namespace,
      userInfo: { username },
      dryRun: Boolean(query.dryRun ?? sent?.dryRun),
      options: operation === "DELETE" ? sent : { fieldManager: query.fieldManager },
      oldObject: operation === "CREATE" ? null : await connection.json({ path }),
      object: isMade
        ? await connection.json({ ...request, query: { ...query, dryRun: "All" } })
        : operation === "CREATE"
          ? sent
          : null,
    };
  } catch {
    return undefined;
  }
}

/** A guard in this process, and clients whose writes it is asked about. Those of `cluster` itself go round it. */
export async function guarded(cluster, options = {}) {
  const remote = RemoteCluster.fromKubeconfig({ kubeconfig: cluster.kubeconfig });
  const settings = { mode: "deny", freshMs: 86_400_000, tools: builtInTools(), log: silentLog, ...options };
  const guard = new Guard(remote, settings);
  const reviews = [];
  const server = createServer(async (message, reply) => {
    const { pathname: path, searchParams } = new URL(message.url, "http://front");
    const bytes = await buffer(message);
    const [body, headers] = bytes.length > 0 ? [bytes, { "content-type": message.headers["content-type"] }] : [];
    const request = { method: message.method, path, query: Object.fromEntries(searchParams), body, headers };
    try {
      const review = await reviewOf(request, message.headers["impersonate-user"] ?? "admin", remote.connection);
      const { allowed = true, status, warnings = [] } = review ? await guard.review(review, 60_000) : {};
      if (review) reviews.push(review);
      reply.setHeader("content-type", "application/json");
      for (const text of warnings) reply.appendHeader("warning", `299 - ${JSON.stringify(encodeBytes(text))}`);
      if (!allowed)
        return reply
          .writeHead(403)
          .end(JSON.stringify({ apiVersion: "v1", kind: "Status", status: "Failure", ...status }));
      const answer = await remote.connection.raw(request);
      reply.writeHead(answer.statusCode).flushHeaders();
      answer.on("error", () => reply.destroy()).pipe(reply);
    } catch {
      reply.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
    guard.close();
    remote.close();
  });
  const kubeconfig = join(await scratchFolder(), "kubeconfig");
  await writeFile(
    kubeconfig,
    JSON.stringify({
      clusters: [{ name: "c", cluster: { server: `http://127.0.0.1:${server.address().port}` } }],
      users: [{ name: "u", user: {} }],
      contexts: [{ name: "guarded", context: { cluster: "c", user: "u" } }],
      "current-context": "guarded",
    }),
  );
  await guard.start();
  return { guard, reviews, kubeconfig, kubectl: clientFor("kubectl", kubeconfig) };
}

/** Node writes a header as Latin-1. */
function encodeBytes(text) {
  return Buffer.from(text).toString("latin1");
}
