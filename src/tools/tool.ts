import type { Propagation } from "../kube/cluster.js";
import type { Kind } from "../kube/kinds.js";
import type { KubeObject, PersistentVolumeClaim } from "../kube/objects.js";
import type { Deployer } from "./deploying/deployer.js";
import type { Backup, DataDirectory, Driver, Pause, Signs } from "./schema.js";

/*
 * What Stowage knows of an operator, a GitOps tool or a driver. Most are compiled from a description, and the few that are
 * too rich for one are written against the same interface. No tool is named outside this folder and `descriptions/`.
 */

/** An object by its address. The kind is spelled as "StatefulSet.apps". */
export interface Address {
  kind: string;
  namespace?: string;
  name: string;
}

/** One change to one object. `object` is its latest state, even if it is gone. */
export interface Change {
  is: "created" | "changed" | "deleted";
  object: KubeObject;
  before: KubeObject | undefined;
  /** Left out for the controllers of Kubernetes. */
  by?: "user" | "tool";
  /** Whether it comes from git, by a sync that is being previewed. So are the syncs that it brings on. */
  isSynced?: boolean;
}

/** The cluster as a tool would find it. */
export interface World {
  /** With no namespace, in all. `isComplete` is false if the kind could not be read. Pods and workloads may be trimmed. */
  list(kind: string, namespace?: string): Promise<{ objects: KubeObject[]; isComplete: boolean }>;
  /** The object is whole. */
  get(address: Address): Promise<KubeObject | "absent" | "unread">;
  /** Whether this is a file that never asked for these kinds. The report then says that `what` is taken not to exist. */
  assumesNone(kinds: string[], what: string): boolean;
  /** The kinds that the cluster shows a sign of, less the custom ones that cannot cost data. */
  kinds(): Kind[];
}

/** How far a doubt reaches. `claims` may name volumes too. `isBlind` is for data that cannot be seen from here. */
export type Extent = "cluster" | { namespaces?: string[]; claims?: Address[]; isBlind?: boolean };

/** What a reaction waits for, such as "the next commit". A disk that it costs is doomed, or at risk if that need never come. */
export interface Wait {
  for: string;
  mayNeverCome?: boolean;
}

/** `because` ends a sentence such as "Argo CD deletes PersistentVolumeClaim pages, …". */
export type Reaction = { because: string; waits?: Wait } & (
  | { does: "delete"; target: Address; propagation?: Propagation }
  | { does: "patch"; target: Address; merge: object }
  | { does: "create"; object: object }
  /** To the data of a claim or a volume, by means that no object shows. Here `because` is the whole sentence. */
  | { does: "harm"; target: Address; fate: "destroyed" | "abandoned" | "at-risk"; snapshots?: string[] }
  /** Data that is on no volume, such as a backup. Here `because` is the whole sentence. */
  | { does: "lose"; name: string; fate: "destroyed" | "at-risk" }
  | { does: "doubt"; extent: Extent }
);

export interface Tool {
  name: string;
  /** Whether it was compared with the real thing, or only its docs and source were read. */
  checked: "run" | "read";
  /** Its API groups, by which a cluster is seen to have it. */
  groups: string[];
  /** Patterns for its images without their tags, and the versions that are covered. */
  images: string[];
  versions?: { from?: string; below?: string };
  /** The objects that record its backups. */
  backups: Backup[];
  /** The storage drivers that it brings. */
  drivers: Driver[];
  /** Where its images keep their state. */
  dataDirectories: DataDirectory[];
  /** What `doctor` can learn from its resources and marks. */
  signs: Signs;
  /** How a repair keeps it from changing an object for a while. */
  pauses: Pause[];
  /** Whether it answers for every change to this object, so that nothing is doubted beyond what `react` says. */
  speaksFor(object: Pick<KubeObject, "apiVersion" | "kind">): boolean;
  /** Whether nothing that is done to objects of this kind can cost data. */
  isHarmless(kind: string): boolean;
  /** Whether deleting an object of this kind costs no more than what the object owns. */
  ignoresDeletion(kind: string): boolean;
  /** Whether it may have anything to do about a change. It has to be quick, since every change is offered. */
  follows(change: Change): boolean;
  react(change: Change, world: World): Promise<Reaction[]>;
  /** Whether a change to one of its resources can cost data that it keeps, whether or not this cluster shows any. */
  mayCost(change: Change): boolean;
  /** For a GitOps tool: how its resources deploy from git. */
  deployers?(): Promise<Deployer[]>;
  /** The kinds whose deletion it may answer with a loss, for `doctor` to look at. */
  actsOnDeletionOf: string[];
  /** Whether it removes this finalizer once it has reacted to a deletion. */
  lifts(finalizer: string): boolean;
  /** Whether this label or annotation on another's object is harmless, or is one that `react` answers. */
  readsMark(key: string): boolean;
  /** Whether it puts up with this change to an object that one of its resources controls. */
  tolerates(change: Change, owner: Pick<KubeObject, "apiVersion" | "kind">): boolean;
  /** Whether one of its mutating webhooks is known to leave this change as harmless as it is. */
  vouchesFor(webhook: string, change: Change, world: World): Promise<boolean>;
  /** Whether one of its resources keeps its data on a claim. */
  uses(resource: KubeObject, claim: PersistentVolumeClaim): boolean;
  /** The fields whose text it reads, and which an export must therefore keep. "*" is any key or index. */
  keptFields(object: KubeObject): string[][];
}
