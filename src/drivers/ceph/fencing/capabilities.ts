import { DriverError } from "../../../kube/driver.js";
import type { CephKind } from "../config.js";
import { isDenied, type Session } from "../session.js";
import { readOsdMap, upOsds } from "./blocklist.js";
import { metadataServers } from "./eviction.js";

/* Reading a user's capabilities needs the right to read every key, so each is tried with a command that changes nothing. */

/** An address reserved for documentation, with a nonce: no blocklist has it. */
const NOBODY = "192.0.2.0:0/1";
const DAEMONS_ASKED = 3;
const BLOCKLIST_CAPABILITY = `mon 'allow command "osd blocklist"'`;

/** True only if Ceph refused. One daemon's answer is enough, since others may have died with the node. */
async function isRefused(session: Session, commands: string[][]): Promise<boolean> {
  const abort = new AbortController();
  const answers = commands.slice(0, DAEMONS_ASKED).map((command) =>
    session.run("ceph", command, { timeoutMs: 20_000, signal: abort.signal }).then(
      () => false,
      (error) => isDenied(error) || Promise.reject(error),
    ),
  );
  return Promise.any(answers)
    .catch(() => false)
    .finally(() => abort.abort());
}

async function demand(session: Session, purpose: string, probes: Record<string, Promise<string[][]>>): Promise<void> {
  const verdicts = Object.entries(probes).map(async ([capability, commands]) => {
    const refused = await commands.then(
      (list) => isRefused(session, list),
      (error) => isDenied(error) || Promise.reject(error),
    );
    return refused ? [capability] : [];
  });
  const missing = (await Promise.all(verdicts)).flat();
  if (missing.length === 0) return;
  // A wrong key is refused everything, and this says so.
  await session.run("ceph", ["fsid"]);
  throw new DriverError(
    "PermissionDenied",
    `to ${purpose}, client.${session.user.id} lacks these Ceph capabilities: ${missing.join(", ")}`,
  );
}

const blocklistProbe = (): Record<string, Promise<string[][]>> => ({
  [BLOCKLIST_CAPABILITY]: Promise.resolve([["osd", "blocklist", "rm", NOBODY]]),
});

export function checkCanLift(session: Session): Promise<void> {
  return demand(session, "lift a fence", blocklistProbe());
}

export function checkCanFence(session: Session, kind: CephKind): Promise<void> {
  return demand(session, "fence a node", {
    ...blocklistProbe(),
    "osd 'allow *'": readOsdMap(session).then((map) => upOsds(map).map((osd) => ["tell", `osd.${osd}`, "status"])),
    ...(kind === "cephfs" && {
      "mds 'allow *'": metadataServers(session).then((servers) => servers.map((server) => ["tell", server, "status"])),
      "mgr 'allow rw'": Promise.resolve([["fs", "volume", "ls"]]),
    }),
  });
}
