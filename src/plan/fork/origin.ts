import { ApiServer } from "../../apiserver/api-server.js";
import { ensureNamespaces } from "../../embedded/bootstrap.js";
import { conditionOf } from "../../kube/conditions.js";
import { Events, type Kind, Namespaces, Pods, resourceOf } from "../../kube/kinds.js";
import type { KubeObject, Pod } from "../../kube/objects.js";
import { systemRandom } from "../../kube/random.js";
import { Store } from "../../store/store.js";
import type { Source } from "../reading.js";
import { placeholdersFor } from "./placeholders.js";

const ORDINARY_WAITS = ["ContainerCreating", "PodInitializing"];

/** A pod that is Pending for a reason that a fork cannot see: its image, an init container, or a lack of room. */
function isStuck(pod: Pod): boolean {
  const { phase, containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  if (phase !== "Pending") return false;
  if (!pod.spec.nodeName) return /Insufficient|free ports/.test(conditionOf(pod, "PodScheduled")?.message ?? "");
  return [...containerStatuses, ...initContainerStatuses].some(
    ({ state }) => !ORDINARY_WAITS.includes(state?.waiting?.reason ?? ""),
  );
}

/** The objects of a store, by kind. */
export class Holdings {
  constructor(readonly store: Store) {}

  all<T extends KubeObject>(kind: Kind<T>): T[] {
    return [...this.store.collection(resourceOf(kind)).objects.values()] as T[];
  }

  get<T extends KubeObject>(kind: Kind<T>, key: string | undefined): T | undefined {
    return this.store.collection(resourceOf(kind)).objects.get(key ?? "") as T | undefined;
  }

  everything(): KubeObject[] {
    return this.store.collectionNames().flatMap((name) => [...this.store.collection(name).objects.values()]);
  }
}

/** A source's objects in a store on which no controller has run. Every fork starts as a copy of it. */
export class Origin extends Holdings {
  readonly uids = new Set(this.everything().map(({ metadata }) => metadata.uid));
  readonly stuckPods = new Set(
    this.all(Pods)
      .filter(isStuck)
      .map(({ metadata }) => metadata.uid),
  );

  private constructor(
    store: Store,
    readonly source: Source,
    readonly timeMs: number,
  ) {
    super(store);
  }

  static async of(source: Source): Promise<Origin> {
    const objects = source.objects.filter(({ kind }) => kind !== Events.kind);
    // A cluster's clock may be ahead of ours.
    const timeMs = objects.reduce(
      (latest, { metadata }) => Math.max(latest, Date.parse(metadata.creationTimestamp) || 0),
      Date.now(),
    );
    const store = Store.inMemory();
    const api = new ApiServer({ store, clock: { now: () => timeMs, at: () => () => {} }, random: systemRandom });
    await api.restore(objects);
    // Placeholders are made from the decoded objects, whose defaults are filled in.
    await api.restore(placeholdersFor({ ...source, objects: new Holdings(store).everything() }));
    await ensureNamespaces(api.cluster, source.coverage.knows(Namespaces) ? [] : [source.context.namespace]);
    api.close();
    return new Origin(store, source, timeMs);
  }
}
