import pLimit from "p-limit";
import type { Session } from "../session.js";
import { addressIn, contains } from "./addresses.js";

interface FsMap {
  filesystems: { mdsmap: { fs_name: string; in: number[] } }[];
}

const TELL = { timeoutMs: 45_000 };

/** Names the metadata server of each rank, in one file system or in all. */
export async function metadataServers(session: Session, fileSystem?: string): Promise<string[]> {
  const { filesystems } = await session.json<FsMap>("ceph", ["fs", "dump"]);
  return filesystems
    .filter(({ mdsmap }) => mdsmap.fs_name === (fileSystem ?? mdsmap.fs_name))
    .flatMap(({ mdsmap }) => mdsmap.in.map((rank) => `mds.${mdsmap.fs_name}:${rank}`));
}

/** Ends the CephFS sessions from a network, so that the next client need not wait for their locks. */
export async function evictClients(session: Session, cidr: string, fileSystem?: string): Promise<void> {
  const limit = pLimit(8);
  for (const server of await metadataServers(session, fileSystem)) {
    const clients = await session.json<{ id: number; inst: string }[]>("ceph", ["tell", server, "client", "ls"], TELL);
    const doomed = clients.filter(({ inst }) => {
      const address = addressIn(inst.split(" ").at(-1) ?? "");
      return address !== undefined && contains(cidr, address);
    });
    await Promise.all(
      doomed.map(({ id }) => limit(() => session.run("ceph", ["tell", server, "client", "evict", `id=${id}`], TELL))),
    );
  }
}
