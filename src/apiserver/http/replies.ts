import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";
import { messageOf } from "../../kube/errors.js";
import { withFields } from "../../kube/json.js";
import { type Status, type StatusDetails, StatusError } from "../../kube/status.js";

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string | ReadableStream<Uint8Array>;
  /** Cuts the connection, unless the whole body has been sent by then. */
  hangUp?: AbortSignal;
}

const MOST_WARNINGS = 20;
const LONGEST_WARNING = 256;

/** A header holds printable ASCII only, whatever the user's text was. */
function warningHeader(message: string): string {
  return `299 - ${JSON.stringify(message.slice(0, LONGEST_WARNING).replace(/[^ -~]/g, "?"))}`;
}

export function jsonReply(json: string, status = 200, warnings: string[] = []): Reply {
  const headers: Record<string, string> = { "content-type": "application/json" };
  if (warnings.length > 0)
    headers.warning = [...new Set(warnings)].slice(0, MOST_WARNINGS).map(warningHeader).join(", ");
  return { status, headers, body: json };
}

export function success(code?: number, details?: StatusDetails): Status {
  return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", details, code };
}

export function asStatusError(error: unknown): StatusError {
  return error instanceof StatusError
    ? error
    : new StatusError(500, "InternalError", `Internal error occurred: ${messageOf(error)}`);
}

export function errorReply(error: unknown, warnings?: string[]): Reply {
  const refusal = asStatusError(error);
  const reply = jsonReply(JSON.stringify(refusal.toStatus()), refusal.code, warnings);
  const { retryAfterSeconds } = refusal.details ?? {};
  if (retryAfterSeconds) reply.headers["retry-after"] = String(retryAfterSeconds);
  return reply;
}

export function methodNotAllowed(
  message = "the server does not allow this method on the requested resource",
): StatusError {
  return new StatusError(405, "MethodNotAllowed", message, {});
}

/** Text goes straight to the socket if there is one: a Response and its stream cost more than the write that they report. */
export function send(context: Context, { status, headers, body, hangUp }: Reply): Response {
  const { outgoing }: Partial<HttpBindings> = context.env ?? {};
  hangUp?.addEventListener("abort", () => outgoing?.writableFinished || outgoing?.destroy());
  if (!outgoing || typeof body !== "string") return new Response(body, { status, headers });
  outgoing.writeHead(status, withFields(headers, { "content-length": String(Buffer.byteLength(body)) })).end(body);
  return RESPONSE_ALREADY_SENT;
}
