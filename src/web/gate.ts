import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf, UserError } from "../kube/errors.js";

/* Every `stowage up` loads this file, so it imports nothing of the page. */

export interface Site {
  listener: RequestListener;
  close(): void;
}

export interface Page {
  /** With the token. */
  address: string;
  close(): Promise<void>;
}

const HEADERS = new Map([
  ["content-type", "text/plain; charset=utf-8"],
  ["content-security-policy", "default-src 'none'; frame-ancestors 'none'"],
  ["cache-control", "no-store"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
  ["cross-origin-resource-policy", "same-origin"],
]);

function refusalOf({ method, url = "", headers }: IncomingMessage, token: Buffer): [number, string] | undefined {
  const { host = "", origin } = headers;
  // Any port will do, since a tunnel may change it. The name is what gives DNS rebinding away.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host))
    return [403, "This page answers only to 127.0.0.1 and localhost."];
  if (origin !== undefined && origin !== `http://${host}`) return [403, "Other sites may not call this page."];
  const given = Buffer.from(new URLSearchParams(url.split("?")[1]).get("token") ?? "");
  if (given.length !== token.length || !timingSafeEqual(given, token))
    return [401, "Open the whole address that Stowage printed. Its token changes at every start."];
  return method === "GET" || method === "HEAD" ? undefined : [405, "This page only reads."];
}

/** Listens on loopback, and opens the site at the first request that passes the checks. */
export async function servePage(port: number | undefined, open: () => Promise<Site>): Promise<Page> {
  const token = randomBytes(24).toString("base64url");
  let site: Promise<Site> | undefined;
  const server = createServer(async (request, response) => {
    response.setHeaders(HEADERS);
    const refusal = refusalOf(request, Buffer.from(token));
    if (refusal) return void response.writeHead(refusal[0]).end(`${refusal[1]}\n`);
    try {
      site ??= open();
      (await site).listener(request, response);
    } catch (error) {
      site = undefined;
      response.writeHead(503).end(`${messageOf(error)}\n`);
    }
  });
  await once(server.listen(port ?? 0, "127.0.0.1"), "listening").catch((error) => {
    throw new UserError(`cannot serve the web page on port ${port ?? 0}: ${messageOf(error)}`);
  });
  // It never keeps alive a command that has failed.
  server.unref();
  return {
    address: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    async close() {
      server.close().closeAllConnections();
      (await site?.catch(() => undefined))?.close();
    },
  };
}
