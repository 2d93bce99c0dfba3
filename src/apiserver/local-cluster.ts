import type { Change, Cluster, DeleteOptions, ListOptions, Patch, WriteOptions } from "../kube/cluster.js";
import { type Kind, Pods, resourceOf } from "../kube/kinds.js";
import { splitKey } from "../kube/metadata.js";
import type { Draft, KubeObject, Pod } from "../kube/objects.js";
import type { Backend, WriteRequest } from "./backend.js";
import { create } from "./operations/create.js";
import { deleteObject } from "./operations/delete.js";
import { list } from "./operations/list.js";
import { patch } from "./operations/patch.js";
import { bind, evict } from "./operations/pod-actions.js";
import { existing, update } from "./operations/update.js";
import { present, type Write } from "./resource.js";

/** The API with no HTTP in between. Listeners are called at the commit, before the write's promise resolves. */
export class LocalCluster implements Cluster {
  constructor(private readonly backend: Backend) {}

  async kinds(): Promise<Kind[]> {
    return this.backend.registry.kinds();
  }

  async get<T extends KubeObject>(kind: Kind<T>, key: string): Promise<T | undefined> {
    const resource = this.backend.registry.at(kind.apiVersion, kind.plural);
    return resource && this.backend.get<T>(resource, key);
  }

  async list<T extends KubeObject>(kind: Kind<T>, options: ListOptions = {}): Promise<T[]> {
    const resource = this.backend.registry.at(kind.apiVersion, kind.plural);
    return resource ? (list(this.backend.store, resource, options).items as T[]) : [];
  }

  create<T extends KubeObject>(kind: Kind<T>, draft: Draft<T>, options?: WriteOptions): Promise<T> {
    return this.write(
      kind,
      { ...options, keepsUnknownFields: true },
      (write) => create(write, { namespace: draft.metadata.namespace }, draft) as T,
    );
  }

  update<T extends KubeObject>(kind: Kind<T>, object: T, options?: WriteOptions): Promise<T> {
    return this.write(kind, { ...options, keepsUnknownFields: true }, (write) => {
      const updated = update(write, object.metadata, object).object as T;
      options?.onStaged?.(updated);
      return updated;
    });
  }

  patch<T extends KubeObject>(kind: Kind<T>, key: string, change: Patch, options?: WriteOptions): Promise<T> {
    return this.write(kind, options, (write) => patch(write, splitKey(key), change).object as T);
  }

  delete<T extends KubeObject>(kind: Kind<T>, key: string, options: DeleteOptions = {}): Promise<T | undefined> {
    return this.write(kind, {}, (write) => deleteObject(write, existing(write, splitKey(key)), options).object as T);
  }

  bind({ metadata }: Pod, nodeName: string): Promise<void> {
    return this.write(Pods, {}, (write) => bind(write, metadata, nodeName, { uid: metadata.uid }));
  }

  evict({ metadata }: Pod): Promise<void> {
    return this.write(Pods, {}, (write) => evict(write, metadata, { preconditions: { uid: metadata.uid } }));
  }

  async follow<T extends KubeObject>(kind: Kind<T>, onChange: (change: Change<T>) => void): Promise<() => void> {
    const { registry, store } = this.backend;
    const resource = registry.at(kind.apiVersion, kind.plural);
    const collection = store.collection(resource?.collection ?? resourceOf(kind));
    const report = ({ type, object }: Change): void =>
      onChange({
        type,
        object: resource ? present<T>(resource, object) : ({ ...object, apiVersion: kind.apiVersion } as T),
      });
    // A listener may write while it hears of what exists. Those changes wait their turn.
    let backlog: Change[] | undefined = [...collection.objects.values()].map((object) => ({ type: "ADDED", object }));
    const stop = collection.listen((change) => (backlog ? backlog.push(change) : report(change)));
    for (const change of backlog) report(change);
    backlog = undefined;
    return stop;
  }

  private write<T>(kind: Kind, options: WriteRequest | undefined, work: (write: Write) => T): Promise<T> {
    const resource = this.backend.registry.at(kind.apiVersion, kind.plural);
    return resource ? this.backend.write(resource, options ?? {}, work) : Promise.reject(this.backend.notServed());
  }
}
