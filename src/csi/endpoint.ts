import { resolve } from "node:path";
import { UserError } from "../kube/errors.js";

/** The size of `sun_path` on Linux, less its terminator. */
const LONGEST_PATH_BYTES = 107;

/** The path in "unix://PATH", "unix:PATH" or a bare path. CSI has no authentication, so it never goes over TCP. */
export function socketPathOf(endpoint: string): string {
  const given = endpoint.replace(/^unix:(\/\/)?/i, "");
  if (given === "" || given.includes("://")) {
    throw new UserError(`"${endpoint}" is not a Unix socket; write it as unix:///path/to/csi.sock`);
  }
  const path = resolve(given);
  if (Buffer.byteLength(path) > LONGEST_PATH_BYTES) {
    throw new UserError(`the socket path ${path} is longer than the system's limit of ${LONGEST_PATH_BYTES} bytes`);
  }
  return path;
}
