import { DriverError } from "../../../kube/driver.js";
import type { Session } from "../session.js";

/*
 * Each snapshot or clone of a volume keeps one RBD snapshot on its image, and the kernel maps no image with more than 510.
 * Flattening a copy frees its snapshot.
 */

const FLATTEN_FROM = 400;
const MOST_SNAPSHOTS = 500;
/** More than one, so that an image which is over the mark comes down again. */
const AT_ONCE = 5;

interface Child {
  pool: string;
  pool_namespace: string;
  image: string;
}

/** A copy's own snapshots go on needing the parent, unless it has deep-flatten. */
async function comesFree(session: Session, spec: string): Promise<boolean> {
  const { features, snapshot_count } = await session.json<{ features: string[]; snapshot_count: number }>("rbd", [
    "info",
    spec,
  ]);
  return snapshot_count === 0 || features.includes("deep-flatten");
}

/** Has Ceph's manager flatten some of an image's copies in the background. Throws while one more snapshot would be too many. */
export async function makeRoomForSnapshot(session: Session, spec: string): Promise<void> {
  const { snapshot_count: count } = await session.json<{ snapshot_count: number }>("rbd", ["info", spec]);
  if (count < FLATTEN_FROM) return;
  let flattening = 0;
  for (const { pool, pool_namespace, image } of await session.json<Child[]>("rbd", ["children", spec])) {
    const child = [pool, pool_namespace, image].filter(Boolean).join("/");
    if (!(await comesFree(session, child))) continue;
    await session.run("ceph", ["rbd", "task", "add", "flatten", child]);
    if (++flattening === AT_ONCE) break;
  }
  if (count < MOST_SNAPSHOTS) return;
  const full = `image ${spec} has ${count} snapshots, and the kernel maps none with over 510`;
  throw flattening > 0
    ? new DriverError("Aborted", `${full}; Ceph is flattening its copies`)
    : new DriverError("ResourceExhausted", `${full}; none can be flattened away, so delete some`);
}
