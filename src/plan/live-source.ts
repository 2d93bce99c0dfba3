import { UserError } from "../kube/errors.js";
import * as kinds from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { hasReason, StatusError } from "../kube/status.js";
import { RemoteCluster } from "../remote/remote-cluster.js";
import { Coverage } from "./coverage.js";
import type { Source, SourceOptions } from "./reading.js";

type Kind = kinds.Kind;

/**
 * The lists are not of one moment. Each wave is read before the objects that keep it alive, so
 * that one made in between never seems to have lost its claim or its owner.
 */
const WAVES: Kind[][] = [
  [
    kinds.Attachments,
    kinds.Volumes,
    kinds.SnapshotContents,
    kinds.StorageClasses,
    kinds.SnapshotClasses,
    kinds.CsiDrivers,
    kinds.CsiNodes,
  ],
  [
    kinds.Claims,
    kinds.Snapshots,
    kinds.Quotas,
    kinds.LimitRanges,
    kinds.DisruptionBudgets,
    kinds.MutatingWebhooks,
    kinds.Definitions,
  ],
  [kinds.Pods, kinds.Revisions],
  [kinds.ReplicaSets, kinds.Jobs],
  [kinds.StatefulSets, kinds.Deployments, kinds.DaemonSets, kinds.CronJobs, kinds.Nodes, kinds.Namespaces],
];

function isRefusal(error: unknown): boolean {
  return error instanceof StatusError && error.code !== 401;
}

class Reader {
  readonly coverage = new Coverage();
  private namespaces: Promise<string[]> | undefined;

  constructor(
    private readonly cluster: RemoteCluster,
    private readonly likelyNamespaces: string[],
  ) {}

  /** All of a kind, or as much as the user may see. */
  async read(kind: Kind): Promise<KubeObject[]> {
    const everywhere = await this.tryList(kind, undefined);
    if (everywhere) return everywhere;
    this.coverage.markDenied(kind);
    if (!kind.namespaced) return [];
    this.namespaces ??= this.tryList(kinds.Namespaces, undefined).then(
      (found) => found?.map(({ metadata }) => metadata.name) ?? this.likelyNamespaces,
    );
    const lists = await Promise.all((await this.namespaces).map((namespace) => this.tryList(kind, namespace)));
    return lists.flatMap((list) => list ?? []);
  }

  /** Follows owner references upwards, so that a deletion cascades through kinds that were not listed. */
  async ownersOf(objects: KubeObject[]): Promise<KubeObject[]> {
    const seen = new Set(objects.map(({ metadata }) => metadata.uid));
    const found: KubeObject[] = [];
    let served: Promise<Kind[]> | undefined;
    for (let dependents = objects; dependents.length > 0; found.push(...dependents)) {
      const wanted = dependents.flatMap(({ metadata: { ownerReferences = [], namespace } }) =>
        ownerReferences
          .filter(
            (owner) =>
              !seen.has(owner.uid) &&
              seen.add(owner.uid) &&
              owner.kind !== kinds.Secrets.kind &&
              !this.coverage.knows(owner, namespace),
          )
          .map((owner) => ({ owner, namespace })),
      );
      const owners = wanted.map(async ({ owner, namespace }) => {
        served ??= this.cluster.kinds();
        const kind = (await served).find((candidate) => kinds.groupKindOf(candidate) === kinds.groupKindOf(owner));
        const object = await (kind && this.tryGet(kind, keyFor(kind.namespaced ? namespace : undefined, owner.name)));
        return object?.metadata.uid === owner.uid ? [object] : [];
      });
      dependents = (await Promise.all(owners)).flat();
    }
    return found;
  }

  private tryGet(kind: Kind, key: string): Promise<KubeObject | undefined> {
    return this.cluster.get(kind, key).catch((error) => {
      if (!isRefusal(error)) throw error;
      return undefined;
    });
  }

  private async tryList(kind: Kind, namespace: string | undefined): Promise<KubeObject[] | undefined> {
    try {
      const objects = await this.cluster.list(kind, { namespace }).catch((error) => {
        // The snapshot API is an add-on.
        if (hasReason(error, "NotFound") && kind.apiVersion === kinds.Snapshots.apiVersion) return [];
        throw error;
      });
      this.coverage.markRead(kind, namespace);
      return objects;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return undefined;
    }
  }
}

export async function readLive({ events, namespaces = [], ...options }: SourceOptions): Promise<Source> {
  const cluster = RemoteCluster.fromKubeconfig(options);
  const { context, namespace, server } = cluster.connection.target;
  try {
    const { gitVersion } = await cluster.connection.json<{ gitVersion: string }>({ path: "/version" });
    const reader = new Reader(cluster, [...new Set([namespace, ...namespaces])]);
    let objects: KubeObject[] = [];
    for (const wave of events ? [...WAVES, [kinds.Events]] : WAVES)
      objects = objects.concat(...(await Promise.all(wave.map((kind) => reader.read(kind)))));
    if (Object.keys(reader.coverage.record.read).length === 0)
      throw new UserError(`this user may list nothing on ${server}`);
    return {
      objects: objects.concat(await reader.ownersOf(objects)),
      coverage: reader.coverage,
      version: gitVersion,
      context: { name: context, namespace },
      live: {
        list: (kind, within) => cluster.list(kind, { namespace: within }),
        get: (kind, key) => cluster.get(kind, key),
      },
      close: () => cluster.close(),
    };
  } catch (error) {
    cluster.close();
    throw error;
  }
}
