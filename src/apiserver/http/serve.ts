import { once } from "node:events";
import { type IncomingMessage, STATUS_CODES } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import { hasCode, UserError } from "../../kube/errors.js";
import type { Exec } from "../../kube/exec.js";
import type { Pod } from "../../kube/objects.js";
import { badRequest, notFound } from "../../kube/status.js";
import type { ApiServer } from "../api-server.js";
import { MAX_HEADER_BYTES } from "../limits.js";
import { keyAt } from "../operations/update.js";
import { type AppOptions, authenticate, createApp } from "./app.js";
import { addressOf, type Call } from "./call.js";
import { execRequestOf } from "./exec-request.js";
import { asStatusError } from "./replies.js";
import { ABSENT_SUBRESOURCES } from "./subresources.js";
import { Watches } from "./watch.js";

export interface ServeOptions extends AppOptions {
  tls: { key: string; cert: string };
  /** 0 or absent picks a free port. */
  port?: number;
  exec: Exec;
}

export interface Serving {
  port: number;
  openWatches(): Call[];
  close(): Promise<void>;
}

const LOOPBACK = "127.0.0.1";
// Longer than clients keep an idle connection, so that the server never closes one under a new request.
const KEEP_ALIVE_MS = 120_000;

/** Serves the API over HTTPS, on loopback only. */
export async function serveApi(api: ApiServer, options: ServeOptions): Promise<Serving> {
  const watches = new Watches();
  const app = createApp(api, options, watches);
  // The library runs inside users' tests, whose global Request and Response are not ours to replace.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  // No client is asked for a certificate, but unless `ca` is empty Node spends a tenth of the launch parsing its roots.
  const server = createServer(
    { ...options.tls, ca: [], keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: MAX_HEADER_BYTES },
    listener,
  );
  const sockets = new Set<Duplex>();
  server.on("connection", (socket: Duplex) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  server.on("upgrade", (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    upgrade(api, options, request, socket, head).catch((error) => refuseUpgrade(socket, error));
  });

  try {
    await once(server.listen(options.port ?? 0, LOOPBACK), "listening");
  } catch (error) {
    if (hasCode(error, "EADDRINUSE")) throw new UserError(`port ${options.port} is already in use`);
    throw hasCode(error, "EACCES") ? new UserError(`this user may not listen on port ${options.port}`) : error;
  }
  return {
    port: (server.address() as AddressInfo).port,
    openWatches: () => watches.calls(),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      watches.endAll();
      // One turn lets the ends of the watches reach their clients.
      await new Promise(setImmediate);
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

async function upgrade(
  { backend }: ApiServer,
  { token, takesLabels, exec }: ServeOptions,
  request: IncomingMessage,
  socket: Duplex,
  head: Buffer,
): Promise<void> {
  authenticate(request.headers.authorization, { token, takesLabels });
  const url = new URL(request.url ?? "/", `https://${LOOPBACK}`);
  const address = addressOf(url.pathname);
  if (address?.plural !== "pods" || address.subresource !== "exec") {
    throw badRequest(
      ABSENT_SUBRESOURCES.get(address?.subresource ?? "") ?? "Stowage upgrades connections only for exec",
    );
  }
  const pods = backend.open(address.apiVersion, address.plural);
  const pod = backend.get<Pod>(pods, keyAt(address));
  if (!pod) throw notFound(pods, address.name ?? "");
  const asked = execRequestOf(pod, url.searchParams);
  const { connectExec } = await import("./exec-socket.js");
  if (request.headers.upgrade?.toLowerCase() !== "websocket") {
    throw badRequest("Stowage serves exec over WebSocket, not SPDY: use kubectl 1.30 or later");
  }
  await connectExec({ request, socket, head }, () => exec(asked.request), asked.streams);
}

function refuseUpgrade(socket: Duplex, error: unknown): void {
  const refusal = asStatusError(error);
  const body = JSON.stringify(refusal.toStatus());
  const headers = `Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\nConnection: close`;
  socket.end(`HTTP/1.1 ${refusal.code} ${STATUS_CODES[refusal.code]}\r\n${headers}\r\n\r\n${body}`);
}
