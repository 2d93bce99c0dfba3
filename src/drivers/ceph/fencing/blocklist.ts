import { isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { DriverError } from "../../../kube/driver.js";
import type { Fence } from "../../../kube/fence.js";
import type { StringMap } from "../../../kube/objects.js";
import { isDenied, type Session } from "../session.js";

/** Five years: a fence must never lapse by itself. */
export const FENCE_SECONDS = 157_784_760;

export type Entry = Pick<Fence["spec"], "cidr" | "list">;

export interface OsdMap {
  epoch: number;
  osds: { osd: number; up: number }[];
  blocklist?: StringMap;
  range_blocklist?: StringMap;
}

const BARRIER_TIMEOUT_MS = 100_000;
const TELL = { timeoutMs: 8000 };
const CONCURRENT_TELLS = 8;

/** `osd blocklist ls` prints invalid JSON, so the lists are read from the map. */
export function readOsdMap(session: Session): Promise<OsdMap> {
  return session.json("ceph", ["osd", "dump"]);
}

export function upOsds({ osds }: OsdMap): number[] {
  return osds.filter(({ up }) => up).map(({ osd }) => osd);
}

/** With nonce 0 an address stands for every client there. A range has its length in the nonce's place. */
function entityOf({ cidr, list }: Entry): string {
  const [address = "", bits] = cidr.split("/");
  return `${isIPv6(address) ? `[${address}]` : address}:0/${list === "range" ? bits : 0}`;
}

export function expiryOf(map: OsdMap, entry: Entry): string | undefined {
  return entry.list === "range" ? map.range_blocklist?.[`cidr:${entityOf(entry)}`] : map.blocklist?.[entityOf(entry)];
}

export async function changeBlocklist(session: Session, verb: "add" | "rm", entry: Entry): Promise<void> {
  const change = entry.list === "range" ? ["range", verb, entry.cidr] : [verb, entityOf(entry)];
  await session.run("ceph", ["osd", "blocklist", ...change, ...(verb === "add" ? [`${FENCE_SECONDS}`] : [])]);
}

async function hasEpoch(session: Session, osd: number, epoch: number): Promise<boolean> {
  const has = async (): Promise<boolean> =>
    (await session.json<{ newest_map: number }>("ceph", ["tell", `osd.${osd}`, "status"], TELL)).newest_map >= epoch;
  try {
    if (await has()) return true;
    await session.run("ceph", ["tell", `osd.${osd}`, "get_latest_osdmap"], TELL);
    return await has();
  } catch (error) {
    if (isDenied(error)) throw error;
    return false;
  }
}

/**
 * Resolves once no OSD can still serve a client that `map` blocks. The monitors commit a block before
 * the OSDs know of it. One that does not answer may have died with the node, and is waited for until
 * it is marked down; it cannot come up again without a later map.
 */
export async function awaitOsds(session: Session, map: OsdMap): Promise<void> {
  const deadlineMs = Date.now() + BARRIER_TIMEOUT_MS;
  const limit = pLimit(CONCURRENT_TELLS);
  for (let waiting = upOsds(map); ; await sleep(200)) {
    const answers = await Promise.all(waiting.map((osd) => limit(() => hasEpoch(session, osd, map.epoch))));
    waiting = waiting.filter((_, index) => !answers[index]);
    const stillUp = waiting.length > 0 ? upOsds(await readOsdMap(session)) : [];
    waiting = waiting.filter((osd) => stillUp.includes(osd));
    if (waiting.length === 0) return;
    if (Date.now() > deadlineMs) {
      const names = waiting.map((osd) => `osd.${osd}`).join(", ");
      throw new DriverError(
        "Unavailable",
        `no answer from Ceph: ${names} counts as up, but has not confirmed map ${map.epoch}`,
      );
    }
  }
}
