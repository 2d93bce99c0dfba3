import { hasCode } from "../kube/errors.js";

/** For a `catch`: a path that leads nowhere gives undefined, and any other failure stands. */
export function ignoreMissing(error: unknown): undefined {
  if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
  throw error;
}
