import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { Nodes, Revisions } from "../kube/kinds.js";
import { Connection } from "./connection.js";
import { RemoteCluster } from "./remote-cluster.js";

type Step = (response: ServerResponse, query: URLSearchParams, request: IncomingMessage) => void;

const node = (name: string, resourceVersion: string, uid = name) => ({ metadata: { name, uid, resourceVersion } });
const send =
  (body: object, code = 200): Step =>
  (response) =>
    response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(body));
const list = (resourceVersion: string, items: object[], more = {}) =>
  send({ items, metadata: { resourceVersion, ...more } });
const status = (code: number, reason: string) => ({ kind: "Status", code, reason, message: reason });
const event = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;

/** A server that answers each request with the next step, and then stays silent. */
async function scripted(steps: Step[], user = {}) {
  const seen: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    seen.push(request);
    steps.shift()?.(response, new URL(request.url ?? "", "http://server").searchParams, request);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const remote = new RemoteCluster(
    new Connection({ context: "test", server: address, namespace: "default", cluster: {}, user }),
  );
  onTestFinished(() => {
    remote.close();
    server.close().closeAllConnections();
  });
  return { remote, seen };
}

test("a list is read page by page over one connection, and reports its progress", async () => {
  const { remote, seen } = await scripted([
    list("7", [node("a", "1")], { continue: "next", remainingItemCount: 1 }),
    list("7", [node("b", "2")]),
  ]);
  const progress: unknown[] = [];
  const nodes = await remote.list(Nodes, { onProgress: ({ loaded, remaining }) => progress.push([loaded, remaining]) });
  expect(nodes.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).toEqual(["Node/a", "Node/b"]);
  expect(progress).toEqual([
    [1, 1],
    [2, undefined],
  ]);
  expect(seen[1]?.url).toContain("continue=next");
  expect(seen[1]?.socket).toBe(seen[0]?.socket);
});

test("a list whose revision expires between pages starts again", async () => {
  const { remote } = await scripted([
    list("7", [node("a", "1")], { continue: "next" }),
    send(status(410, "Expired"), 410),
    list("9", [node("b", "2")]),
  ]);
  expect(await remote.list(Nodes)).toMatchObject([node("b", "2")]);
});

test("following resumes after a broken connection, and makes up for what an expired watch missed", async () => {
  const { remote, seen } = await scripted([
    list("3", [node("same", "1"), node("gone", "2"), node("replaced", "3")]),
    (response) =>
      response.write(`${event("ADDED", node("changed", "4"))}${event("BOOKMARK", node("", "5"))}{"type":`, () =>
        response.destroy(),
      ),
    (response) => response.end(event("ERROR", status(410, "Expired"))),
    list("9", [node("same", "1"), node("changed", "7"), node("replaced", "8", "other")]),
  ]);
  const changes: string[] = [];
  await remote.follow(Nodes, ({ type, object }) => changes.push(`${type} ${object.metadata.name}`));
  await vi.waitFor(() => expect(seen).toHaveLength(5), 30_000);
  expect(changes.slice(3)).toEqual([
    "ADDED changed",
    "DELETED gone",
    "DELETED replaced",
    "MODIFIED changed",
    "ADDED replaced",
  ]);
  expect(seen.map(({ url }) => /resourceVersion=(\d+)/.exec(url ?? "")?.[1])).toEqual([
    undefined,
    "3",
    "5",
    undefined,
    "9",
  ]);
});

test("a kind that is not served has no objects until it is", async () => {
  const { remote } = await scripted([
    (response) => response.writeHead(404).end("404 page not found"),
    list("1", [node("a", "1")]),
  ]);
  const names: string[] = [];
  await remote.follow(Nodes, ({ object }) => names.push(object.metadata.name));
  expect(names).toEqual([]);
  await vi.waitFor(() => expect(names).toEqual(["a"]), 30_000);
});

test("only the API server's own NotFound means that an object is gone", async () => {
  const astray: Step = (response) => response.writeHead(404).end("no such backend");
  const { remote } = await scripted([
    send({ ...status(404, "NotFound"), details: { name: "a" } }, 404),
    astray,
    astray,
  ]);
  expect(await remote.get(Nodes, "a")).toBeUndefined();
  await expect(remote.get(Nodes, "a")).rejects.toThrow("no such backend");
});

test("a write that gets no answer is not sent again", async () => {
  const { remote, seen } = await scripted([send(node("a", "1")), (response) => response.destroy()]);
  await remote.get(Nodes, "a");
  await expect(remote.delete(Nodes, "a")).rejects.toThrow("no answer from the API server");
  await expect(remote.delete(Nodes, "")).rejects.toThrow("not a valid name");
  expect(seen).toHaveLength(2);
});

test("an exec plugin is told what is wanted, and runs again only when its token is refused", async () => {
  const script = `const { apiVersion } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
    console.log(JSON.stringify({ status: { token: apiVersion + process.pid } }))`;
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: process.execPath, args: ["-e", script] };
  const found = send(node("a", "1"));
  const { remote, seen } = await scripted([found, send(status(401, "Unauthorized"), 401), found], { exec });
  await remote.get(Nodes, "a");
  await remote.get(Nodes, "a");
  const [first, second, third] = seen.map(({ headers }) => headers.authorization);
  expect(first).toMatch(/^Bearer client.authentication.k8s.io\/v1\d+$/);
  expect(second).toBe(first);
  expect(third).not.toBe(first);
});

test("requests go through the cluster's proxy", async () => {
  const { remote, seen } = await scripted([send(node("a", "1"))]);
  const tunnels: unknown[] = [];
  const proxy = createServer().on("connect", (request, client) => {
    tunnels.push(request.url);
    const upstream = connect(Number(request.url?.split(":")[1]), "127.0.0.1");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(client, upstream, client, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  remote.connection.target.cluster["proxy-url"] = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  await remote.get(Nodes, "a");
  expect(tunnels).toEqual([seen[0]?.headers.host]);
});

test("a revision is sent in the spelling that the server compares its data with", async () => {
  const { remote } = await scripted([
    async (response, _, request) => response.end(JSON.stringify(await text(request))),
  ]);
  const data = { spec: { z: ["a & <b>"], 10: 1, 9: 2, $patch: "replace", none: undefined } };
  const sent = await remote.create(Revisions, { kind: Revisions.kind, metadata: {}, data });
  expect(sent).toContain('{"spec":{"$patch":"replace","10":1,"9":2,"z":["a \\u0026 \\u003cb\\u003e"]}}');
});
