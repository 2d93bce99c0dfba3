import pLimit from "p-limit";
import type { Client } from "../backend.js";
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

interface Listed {
  id: number;
  inst: string;
  client_metadata?: { root?: string; hostname?: string };
}

/** Each client's session with each metadata server, and the path that it has mounted. */
export async function fileSystemClients(
  session: Session,
  fileSystem?: string,
): Promise<(Client & { server: string; root?: string })[]> {
  const lists = (await metadataServers(session, fileSystem)).map(async (server) =>
    (await session.json<Listed[]>("ceph", ["tell", server, "client", "ls"], TELL)).flatMap(
      ({ id, inst, client_metadata: about }) => {
        const address = addressIn(inst.split(" ").at(-1) ?? "");
        return address ? [{ id, address, server, root: about?.root, hostname: about?.hostname }] : [];
      },
    ),
  );
  return (await Promise.all(lists)).flat();
}

/** Ends the CephFS sessions from a network, so that the next client need not wait for their locks. */
export async function evictClients(session: Session, cidr: string, fileSystem?: string): Promise<void> {
  const doomed = (await fileSystemClients(session, fileSystem)).filter(({ address }) => contains(cidr, address));
  const limit = pLimit(8);
  await Promise.all(
    doomed.map(({ id, server }) =>
      limit(() => session.run("ceph", ["tell", server, "client", "evict", `id=${id}`], TELL)),
    ),
  );
}
