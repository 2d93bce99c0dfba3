import { messageOf } from "../../kube/errors.js";
import { type Status, type StatusDetails, StatusError } from "../../kube/status.js";

const MOST_WARNINGS = 20;
const LONGEST_WARNING = 256;

/** A header holds printable ASCII only, whatever the user's text was. */
function warningHeader(message: string): string {
  return `299 - ${JSON.stringify(message.slice(0, LONGEST_WARNING).replace(/[^ -~]/g, "?"))}`;
}

export function jsonReply(json: string, status = 200, warnings: string[] = [], type = "application/json"): Response {
  const headers: Record<string, string> = { "content-type": type };
  if (warnings.length > 0)
    headers.warning = [...new Set(warnings)].slice(0, MOST_WARNINGS).map(warningHeader).join(", ");
  return new Response(json, { status, headers });
}

export function success(code?: number, details?: StatusDetails): Status {
  return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", details, code };
}

export function asStatusError(error: unknown): StatusError {
  return error instanceof StatusError
    ? error
    : new StatusError(500, "InternalError", `Internal error occurred: ${messageOf(error)}`);
}

export function errorReply(error: unknown): Response {
  const refusal = asStatusError(error);
  const reply = jsonReply(JSON.stringify(refusal.toStatus()), refusal.code);
  const { retryAfterSeconds } = refusal.details ?? {};
  if (retryAfterSeconds) reply.headers.set("retry-after", String(retryAfterSeconds));
  return reply;
}

export function methodNotAllowed(
  message = "the server does not allow this method on the requested resource",
): StatusError {
  return new StatusError(405, "MethodNotAllowed", message, {});
}
