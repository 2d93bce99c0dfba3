import { createHash } from "node:crypto";
import { DriverError } from "../../kube/driver.js";

/** Where a volume or a snapshot lies in Ceph. */
export interface Place {
  clusterID: string;
  /** The pool of an image, or the file system of a subvolume. */
  pool: string;
  name: string;
  /** A RADOS namespace or subvolume group other than the config file's. Only static volumes have one. */
  scope?: string;
}

export type Sort = "volume" | "snapshot";

/** The digit is the version of the format. */
const TAGS: Record<Sort, string> = { volume: "v1", snapshot: "s1" };
const LONGEST_ID_BYTES = 128;
/** Ceph's programs would take a leading dash for an option, and `/` or `@` for part of a longer name. */
const NAME = /^[\w.][\w.+=-]*$/;

export function checkedName(what: string, name: string | undefined): string {
  if (!name) throw new DriverError("InvalidArgument", `${what} is required`);
  if (NAME.test(name) && !/^\.+$/.test(name)) return name;
  throw new DriverError(
    "InvalidArgument",
    `${what} "${name}" may hold only letters, digits and _.+=- and not start with a sign`,
  );
}

export function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

/** An ID says all that is needed to find its volume, so the driver keeps no records that could go astray. */
export function idOf(sort: Sort, { clusterID, pool, name }: Place): string {
  const id = [TAGS[sort], pool, name, clusterID].join(":");
  if (Buffer.byteLength(id) <= LONGEST_ID_BYTES) return id;
  throw new DriverError(
    "InvalidArgument",
    `the ID ${id} is over CSI's ${LONGEST_ID_BYTES} bytes; shorten the clusterID or the name prefix`,
  );
}

/** Undefined for an ID that this driver cannot have made. */
export function placeOf(sort: Sort, id: string): Place | undefined {
  const [tag, pool = "", name = "", ...rest] = id.split(":");
  const clusterID = rest.join(":");
  return tag === TAGS[sort] && clusterID && NAME.test(pool) && NAME.test(name) ? { clusterID, pool, name } : undefined;
}
