import { nestsDeeperThan } from "../kube/json.js";
import { badRequest, StatusError } from "../kube/status.js";

export const MAX_BODY_BYTES = 3 * 1024 * 1024;
export const MAX_NESTING = 200;
export const MAX_PATCH_OPERATIONS = 10_000;
export const MAX_OPEN_WATCHES = 2_000;

export function tooLarge(why: string): StatusError {
  return new StatusError(413, "RequestEntityTooLarge", `Request entity too large: ${why}`);
}

/** Everything after this check may walk the value recursively. */
export function checkNesting(value: unknown): void {
  if (nestsDeeperThan(value, MAX_NESTING)) throw badRequest(`the request nests more than ${MAX_NESTING} levels deep`);
}
