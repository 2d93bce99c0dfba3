import type { Connection } from "../remote/connection.js";
import { discover } from "../remote/discovery.js";
import { RemoteCluster } from "../remote/remote-cluster.js";
import { type Facts, Inventory } from "./inventory.js";
import type { ReadOptions } from "./open.js";

/** Which cluster this is, and what it serves now. */
export async function factsOf(connection: Connection): Promise<Facts> {
  const [{ gitVersion }, { resources, unavailable }] = await Promise.all([
    connection.json<{ gitVersion: string }>({ path: "/version" }),
    discover(connection),
  ]);
  return {
    from: "cluster",
    context: { name: connection.target.context, namespace: connection.target.namespace },
    version: gitVersion,
    apis: { resources, unavailable: unavailable.map(({ apiVersion }) => apiVersion) },
  };
}

/** Connects to a cluster and learns what it serves. Objects are read only as an answer needs them. */
export async function connect({ namespaces, ...options }: ReadOptions): Promise<Inventory> {
  const cluster = RemoteCluster.fromKubeconfig(options);
  const { connection } = cluster;
  try {
    return new Inventory(await factsOf(connection), {
      namespaces,
      server: {
        list: (kind, selection) => cluster.list(kind, selection),
        get: (kind, key) => cluster.get(kind, key),
        send: (request) => connection.json(request),
        close: () => cluster.close(),
      },
    });
  } catch (error) {
    cluster.close();
    throw error;
  }
}
