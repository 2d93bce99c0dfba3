import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import { pipeline, type Readable } from "node:stream";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { createGunzip } from "node:zlib";
import pLimit from "p-limit";
import { hasCode, messageOf, UserError } from "../kube/errors.js";
import { isRecord } from "../kube/json.js";
import { type Status, StatusError } from "../kube/status.js";
import { Access, type Pass } from "./access.js";
import type { Target } from "./kubeconfig.js";

export interface ApiRequest {
  method?: string;
  /** From the server's root, such as "/api/v1/pods". */
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  headers?: OutgoingHttpHeaders;
  body?: string | Buffer;
  /** How long the server may stay silent. */
  idleTimeoutMs?: number;
  signal?: AbortSignal;
}

/** The server gave no answer, so a write may or may not have happened. */
class UnreachableError extends UserError {
  override name = "UnreachableError";
}

/** An answer, or a failure and whether it may be gone a moment later. */
type Outcome<T> = { value: T } | { error: unknown; passing: boolean };

const IDLE_TIMEOUT_MS = 70_000;
const CONCURRENT_REQUESTS = 64;
/** How often a request is sent again at the server's own asking, as in client-go. */
const ASKED_RETRIES = 10;
const LONGEST_ASKED_PAUSE_MS = 60_000;
const MOST_REDIRECTS = 10;
const REDIRECT_CODES = [301, 302, 303, 307, 308];
const READ_PAUSES_MS = [200, 400, 800];
const PASSING_CODES = [500, 502, 503, 504];
const REASONS: Record<number, string> = { 401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 410: "Expired" };

export function errorOfStatus({ code = 500, reason = "", message = "", details }: Partial<Status>): StatusError {
  return new StatusError(code, reason, message, details);
}

function bodyOf(response: IncomingMessage): Readable {
  return response.headers["content-encoding"] === "gzip" ? pipeline(response, createGunzip(), () => {}) : response;
}

function parseOrNothing(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** The refusal that a response holds. Proxies, and the server for a path it lacks, answer in plain text. */
export async function refusalOf(response: IncomingMessage): Promise<StatusError> {
  const body = await text(bodyOf(response)).catch(() => "");
  const code = response.statusCode ?? 500;
  const status = parseOrNothing(body);
  if (isRecord(status) && status.kind === "Status") return errorOfStatus({ code, ...status });
  const why = body.trim().slice(0, 200) || response.statusMessage;
  return new StatusError(code, REASONS[code] ?? "", `the server answered ${code}: ${why}`);
}

/** How long the server asks us to wait before we send a request again, if it does. */
function askedPauseMs({ statusCode = 0, headers }: IncomingMessage): number | undefined {
  const seconds = headers["retry-after"] ?? "";
  if ((statusCode !== 429 && statusCode < 500) || !/^\d+$/.test(seconds)) return undefined;
  return Math.min(Number(seconds) * 1000, LONGEST_ASKED_PAUSE_MS);
}

/** Only within the server, since the credentials go along. */
function redirectOf({ statusCode = 0, headers: { location } }: IncomingMessage, from: URL): URL | undefined {
  if (!REDIRECT_CODES.includes(statusCode) || !location || !URL.canParse(location, from.href)) return undefined;
  const next = new URL(location, from);
  return next.origin === from.origin ? next : undefined;
}

function isRead({ method = "GET" }: ApiRequest): boolean {
  return method === "GET";
}

function isBroken(error: unknown): boolean {
  return hasCode(error, "ECONNRESET", "EPIPE", "Z_BUF_ERROR");
}

/** Authenticated requests to one API server. A write is sent again only if the server asks, with Retry-After. */
export class Connection {
  private readonly limit = pLimit(CONCURRENT_REQUESTS);
  private readonly access: Access;

  constructor(readonly target: Target) {
    this.access = new Access(target);
  }

  /** Resolves with the response, whatever its status, once its headers are in. The caller reads or destroys it. */
  async raw(request: ApiRequest): Promise<IncomingMessage> {
    for (let retries = 0; ; retries++) {
      const response = await this.sendAuthenticated(request);
      const pauseMs = askedPauseMs(response);
      if (pauseMs === undefined || retries === ASKED_RETRIES) return response;
      response.resume();
      await sleep(pauseMs, undefined, { signal: request.signal });
    }
  }

  /** Resolves with the parsed answer, or rejects with a `StatusError` or a `UserError`. A read outlasts a brief fault. */
  json<T>(request: ApiRequest): Promise<T> {
    const encoding = this.target.cluster["disable-compression"] ? {} : { "accept-encoding": "gzip" };
    return this.limit(async () => {
      for (let retries = 0; ; retries++) {
        const outcome = await this.attempt<T>({ ...request, headers: { ...encoding, ...request.headers } });
        if ("value" in outcome) return outcome.value;
        const pauseMs = READ_PAUSES_MS[retries];
        if (!outcome.passing || !isRead(request) || pauseMs === undefined) throw outcome.error;
        await sleep(pauseMs, undefined, { signal: request.signal });
      }
    });
  }

  /** A connection of its own, with the headers that say who the user is. For a request that leaves HTTP. */
  async socketFor(request: ApiRequest): Promise<{ socket: Socket; url: URL; headers: OutgoingHttpHeaders }> {
    const { transport, headers } = await this.access.pass();
    const socket = await transport.connect().catch((error: unknown) => Promise.reject(this.unreachable(error)));
    return { socket, url: this.urlOf(request), headers };
  }

  /** Has the next request open a connection of its own. */
  closeIdle(): void {
    this.access.closeIdle();
  }

  close(): void {
    this.access.close();
  }

  private async attempt<T>(request: ApiRequest): Promise<Outcome<T>> {
    let response: IncomingMessage;
    try {
      response = await this.raw(request);
    } catch (error) {
      return { error, passing: error instanceof UnreachableError && isBroken(error.cause) };
    }
    const code = response.statusCode ?? 500;
    if (code >= 300) {
      const passing = PASSING_CODES.includes(code) && askedPauseMs(response) === undefined;
      return { error: await refusalOf(response), passing };
    }
    try {
      return { value: (await json(bodyOf(response))) as T };
    } catch (error) {
      if (!(error instanceof SyntaxError)) return { error: this.unreachable(error), passing: isBroken(error) };
      // A proxy can end a cut body cleanly. The parser's message would quote it, and it may be a Secret.
      return { error: this.unreachable(new Error("what it sent is not whole JSON")), passing: true };
    }
  }

  private unreachable(error: unknown): UnreachableError {
    const why = error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error);
    const hint =
      this.target.context === "stowage" && hasCode(error, "ECONNREFUSED") ? "; is `stowage up` running?" : "";
    return new UnreachableError(`no answer from the API server at ${this.target.server}: ${why}${hint}`, {
      cause: error,
    });
  }

  /** A 401 has the credentials fetched anew, and a read is then tried with them if they differ. */
  private async sendAuthenticated(request: ApiRequest): Promise<IncomingMessage> {
    const pass = await this.access.pass();
    const response = await this.send(request, pass);
    if (response.statusCode !== 401) return response;
    this.access.refused(pass);
    if (!isRead(request)) return response;
    const fresh = await this.access.pass().catch((error: unknown) => {
      response.resume();
      throw error;
    });
    if (fresh.transport === pass.transport && isDeepStrictEqual(fresh.headers, pass.headers)) return response;
    response.resume();
    return this.send(request, fresh);
  }

  private urlOf({ path, query = {} }: ApiRequest): URL {
    const url = new URL(this.target.server + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    return url;
  }

  private send(request: ApiRequest, pass: Pass, url = this.urlOf(request), redirects = 0): Promise<IncomingMessage> {
    const { method = "GET", query = {}, body, signal, idleTimeoutMs: timeout = IDLE_TIMEOUT_MS } = request;
    const headers: OutgoingHttpHeaders = {
      accept: "application/json",
      "user-agent": "stowage",
      ...(body !== undefined && { "content-type": "application/json", "content-length": Buffer.byteLength(body) }),
      ...request.headers,
      ...pass.headers,
    };
    return new Promise((resolve, reject) => {
      const outgoing = pass.transport.request(url, { method, headers, signal, timeout });
      let answer: IncomingMessage | undefined;
      outgoing.on("response", (response) => {
        answer = response;
        const next = isRead(request) && redirects < MOST_REDIRECTS ? redirectOf(response, url) : undefined;
        if (next) response.resume();
        resolve(next ? this.send(request, pass, next, redirects + 1) : response);
      });
      // Probes find a server that vanished without closing a quiet watch.
      if (query.watch) outgoing.setSocketKeepAlive(true, 15_000);
      outgoing.on("timeout", () => (answer ?? outgoing).destroy(new Error(`silent for ${timeout / 1000} s`)));
      outgoing.on("error", (error) => {
        const closedWhileIdle = !answer && outgoing.reusedSocket && isBroken(error);
        if (closedWhileIdle && isRead(request)) resolve(this.send(request, pass, url, redirects));
        else reject(this.unreachable(error));
      });
      // With a string, Node would write the headers in its encoding too.
      outgoing.end(typeof body === "string" ? Buffer.from(body) : body);
    });
  }
}
