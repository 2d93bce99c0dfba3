import { request as httpRequest, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import { request as httpsRequest } from "node:https";
import { pipeline, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createGunzip } from "node:zlib";
import pLimit from "p-limit";
import { hasCode, messageOf, UserError } from "../kube/errors.js";
import { isRecord } from "../kube/json.js";
import { type Status, StatusError } from "../kube/status.js";
import { type Credentials, credentialSource } from "./credentials.js";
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

const CREDENTIALS_LIFETIME_MS = 60_000;
const IDLE_TIMEOUT_MS = 70_000;
const CONCURRENT_REQUESTS = 64;
const THROTTLED_ATTEMPTS = 6;
const REASONS: Record<number, string> = { 401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 410: "Expired" };

export function errorOfStatus({ code = 500, reason = "", message = "", details }: Partial<Status>): StatusError {
  return new StatusError(code, reason, message, details);
}

function bodyOf(response: IncomingMessage): Readable {
  return response.headers["content-encoding"] === "gzip" ? pipeline(response, createGunzip(), () => {}) : response;
}

/** The refusal that a response holds. Proxies, and the server for a path it lacks, answer in plain text. */
export async function refusalOf(response: IncomingMessage): Promise<StatusError> {
  const body = await text(bodyOf(response));
  const code = response.statusCode ?? 500;
  const status: unknown = response.headers["content-type"]?.includes("json") && body ? JSON.parse(body) : undefined;
  if (isRecord(status) && status.kind === "Status") return errorOfStatus({ code, ...status });
  return new StatusError(code, REASONS[code] ?? "", `the server answered ${code}: ${body.trim().slice(0, 200)}`);
}

/** Authenticated requests to one API server, over connections that are kept open. */
export class Connection {
  private readonly limit = pLimit(CONCURRENT_REQUESTS);
  private source?: Promise<() => Promise<Credentials>>;
  private current?: { credentials: Promise<Credentials>; expiresMs: number };
  private pooled?: Credentials;

  constructor(readonly target: Target) {}

  /** Resolves with the response, whatever its status, once its headers are in. The caller reads or destroys it. */
  async raw(request: ApiRequest): Promise<IncomingMessage> {
    for (let attempt = 1; ; attempt++) {
      const response = await this.send(request, await this.credentials());
      const expired = response.statusCode === 401 && attempt === 1;
      const throttled = response.statusCode === 429 && response.headers["retry-after"] && attempt < THROTTLED_ATTEMPTS;
      if (!expired && !throttled) return response;
      response.resume();
      if (expired) this.current = undefined;
      else await sleep(Math.min(Number(response.headers["retry-after"]) || 1, 10) * 1000, undefined, request);
    }
  }

  /** Resolves with the parsed answer, or rejects with a `StatusError` or an `UnreachableError`. */
  json<T>(request: ApiRequest): Promise<T> {
    return this.limit(async () => {
      const response = await this.raw({ ...request, headers: { "accept-encoding": "gzip", ...request.headers } });
      if ((response.statusCode ?? 500) >= 300) throw await refusalOf(response);
      try {
        return JSON.parse(await text(bodyOf(response))) as T;
      } catch (error) {
        throw this.unreachable(error);
      }
    });
  }

  close(): void {
    this.pooled?.agent.destroy();
  }

  private unreachable(error: unknown): UnreachableError {
    const why = error instanceof AggregateError ? error.errors.map(messageOf).join("; ") : messageOf(error);
    const hint =
      this.target.context === "stowage" && hasCode(error, "ECONNREFUSED") ? "; is `stowage up` running?" : "";
    return new UnreachableError(`no answer from the API server at ${this.target.server}: ${why}${hint}`, {
      cause: error,
    });
  }

  private credentials(): Promise<Credentials> {
    if (!this.current || Date.now() >= this.current.expiresMs) {
      this.current = { credentials: this.refresh(), expiresMs: Date.now() + CREDENTIALS_LIFETIME_MS };
      this.current.credentials.catch(() => {
        this.current = undefined;
      });
    }
    return this.current.credentials;
  }

  private async refresh(): Promise<Credentials> {
    this.source ??= credentialSource(this.target);
    const fresh = await (await this.source)();
    this.pooled = this.pooled?.certificate === fresh.certificate ? { ...fresh, agent: this.pooled.agent } : fresh;
    return this.pooled;
  }

  private send(request: ApiRequest, credentials: Credentials): Promise<IncomingMessage> {
    const { method = "GET", path, query = {}, body, signal, idleTimeoutMs: timeout = IDLE_TIMEOUT_MS } = request;
    const url = new URL(this.target.server + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const headers: OutgoingHttpHeaders = {
      accept: "application/json",
      "user-agent": "stowage",
      ...(body !== undefined && { "content-type": "application/json", "content-length": Buffer.byteLength(body) }),
      ...request.headers,
      ...credentials.headers,
    };
    return new Promise((resolve, reject) => {
      const start = url.protocol === "http:" ? httpRequest : httpsRequest;
      let answered = false;
      const outgoing = start(url, { method, headers, agent: credentials.agent, signal, timeout }, (response) => {
        answered = true;
        resolve(response);
      });
      // Probes find a server that vanished without closing a quiet watch.
      if (query.watch) outgoing.setSocketKeepAlive(true, 15_000);
      outgoing.on("timeout", () => outgoing.destroy(new Error(`silent for ${timeout / 1000} s`)));
      outgoing.on("error", (error) => {
        const closedWhileIdle = !answered && outgoing.reusedSocket && hasCode(error, "ECONNRESET", "EPIPE");
        if (closedWhileIdle && method === "GET") resolve(this.send(request, credentials));
        else reject(this.unreachable(error));
      });
      outgoing.end(body);
    });
  }
}
