import pLimit from "p-limit";
import { systemClock } from "../kube/clock.js";
import { Definitions, groupKindOf, groupOf, isCustom, type Kind, Namespaces } from "../kube/kinds.js";
import { keyFor, keyOf, splitKey } from "../kube/metadata.js";
import type { KubeObject, OwnerReference } from "../kube/objects.js";
import { guessKind } from "../kube/plural.js";
import { hasReason, StatusError } from "../kube/status.js";
import type { ApiRequest } from "../remote/connection.js";
import type { ServedResource } from "../remote/discovery.js";
import { Cache } from "../runtime/cache.js";
import { objectsByNamespace } from "../runtime/indexes.js";
import type { View } from "../runtime/view.js";
import type { Tool } from "../tools/tool.js";
import { builtInTools } from "../tools/toolbox.js";
import { Drivers } from "./drivers.js";
import { KNOWN_KINDS } from "./kinds.js";
import { Lists } from "./lists.js";
import { trim } from "./trim.js";
import type { Usage } from "./usage.js";

/*
 * Guarantees: nothing is called absent unless a list or a get of the server said so, and reading changes nothing.
 * Assumes: a live cluster holds still for the seconds between two reads, as far as the order of the waves cannot help.
 */

type Type = Pick<Kind, "apiVersion" | "kind">;

/** `presumed` is a kind that a file seems to hold all of, though it has no record of its lists. That proves nothing. */
export type Extent = "full" | "presumed" | "unread";

export type Lookup<T> = { is: "present"; object: T } | { is: "absent" } | { is: "unread"; presumedAbsent: boolean };

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

/** A live cluster. Each method rejects as the server does. */
export interface Server {
  list(kind: Kind, options: Selection & { keep?(object: KubeObject): KubeObject }): Promise<KubeObject[]>;
  get(kind: Kind, key: string): Promise<KubeObject | undefined>;
  /** For `--ask-server` and the kubelets' statistics alone. */
  send<T>(request: ApiRequest): Promise<T>;
  close(): void;
}

export interface Facts {
  from: "file" | "cluster";
  context: { name: string; namespace: string };
  /** The server's gitVersion, if known. */
  version?: string;
  /** What the server's discovery listed, if known, and the API versions that did not answer. */
  apis?: { resources: ServedResource[]; unavailable: string[] };
}

export interface InventoryOptions {
  lists?: Lists;
  server?: Server;
  /** Namespaces to try besides the context's, should the user not be allowed to list them. */
  namespaces?: string[];
}

const LISTS_AT_ONCE = 16;
/** Past this many objects of one kind and namespace, a list is cheaper than getting each. */
const MOST_GETS = 8;
/** A get costs about as much as this many objects of a list. */
const LISTED_PER_GET = 20;

/** Marks a trimmed object, with the way to read it again from its file. A WeakMap this large would slow every collection. */
const AGAIN = Symbol("again");
type Trimmed = KubeObject & { [AGAIN]?: () => KubeObject };

/** The trimmed form of an object, which `put` can take and `whole` can undo. */
export function trimming(object: KubeObject, again?: () => KubeObject): KubeObject {
  return Object.defineProperty(trim(object), AGAIN, { value: again });
}

export function isTrimmed(object: KubeObject): boolean {
  return AGAIN in object;
}

/** The whole object, if a trimmed one carries the way to it. */
export function untrimmed<T extends KubeObject>(object: T): T {
  return ((object as Trimmed)[AGAIN]?.() as T | undefined) ?? object;
}

function selectionId(kind: Kind, { namespace, labelSelector, fieldSelector }: Selection): string {
  return JSON.stringify([groupKindOf(kind), namespace, labelSelector, fieldSelector]);
}

/** A refusal leaves a gap. So does a broken add-on, but any other failure would pass for one, and is an error. */
export function leavesGap(error: unknown, kind: Kind): error is StatusError {
  return error instanceof StatusError && (error.code === 403 || (isCustom(kind) && error.code !== 401));
}

/** What was read of a cluster, indexed, and the knowledge of what was not. */
export class Inventory {
  readonly lists: Lists;
  readonly server: Server | undefined;
  /** For a file with no record of its lists. */
  presumes: (kind: Type) => boolean = () => false;
  /** The tools that are described, whether or not this cluster has them. */
  tools: Tool[] = builtInTools();
  /** How full the disks are, if the kubelets were asked. */
  usage: Usage | undefined;
  readonly drivers: Drivers = new Drivers(this);
  private readonly cache = new Cache(systemClock, () => {});
  private readonly likelyNamespaces: string[];
  private listedKinds: Set<string> | undefined;
  private readonly absent = new Set<string>();
  private readonly selections = new Set<string>();
  private readonly declared = new Set<Kind>();
  private readonly tried = new Map<string, Promise<void>>();
  private readonly inTurn = pLimit(LISTS_AT_ONCE);
  private lastKind: Kind | undefined;

  constructor(
    readonly facts: Facts,
    { lists = new Lists(), server, namespaces = [] }: InventoryOptions = {},
  ) {
    this.lists = lists;
    this.server = server;
    this.likelyNamespaces = [...new Set([facts.context.namespace, ...namespaces])];
    for (const kind of KNOWN_KINDS) this.cache.open(kind);
    this.learn(facts.apis);
    // Built as the objects arrive, so that a slice never has to pass over them all.
    this.cache.keyCount(objectsByNamespace);
  }

  /** Objects that are at hand, such as a fork's. `extentOf` is that of `like`. */
  static of(objects: Iterable<KubeObject>, like?: Inventory): Inventory {
    const facts = like?.facts ?? { from: "file", context: { name: "stowage", namespace: "default" } };
    const inventory = new Inventory(facts, { lists: like?.lists });
    if (like) Object.assign(inventory, { presumes: like.presumes, tools: like.tools });
    if (like) inventory.drivers.settings = like.drivers.settings;
    for (const object of objects) inventory.put(object);
    return inventory;
  }

  /** What is present, for indexes and for the controllers' rules. It cannot tell absent from unread: `lookUp` can. */
  get view(): View & Pick<Cache, "keyCount" | "keysOf"> {
    return this.cache;
  }

  /** Every kind that the code names, the server lists, or an object or definition here has. */
  kinds(): Kind[] {
    return this.cache.kinds();
  }

  /** The kinds that there is a sign of: in discovery, in a definition, or as an object. */
  servedKinds(): Kind[] {
    const isListed = (kind: Kind): boolean => this.listedKinds?.has(groupKindOf(kind)) ?? false;
    return this.kinds().filter((kind) => isListed(kind) || this.declared.has(kind));
  }

  /** Whether `kinds` is known to hold every custom kind that the cluster has. */
  get knowsAllKinds(): boolean {
    return this.facts.apis !== undefined || this.lists.has(Definitions);
  }

  /** With no namespace: across the whole cluster. */
  extentOf(kind: Type, namespace?: string): Extent {
    if (this.lists.has(kind, namespace) || this.isUnserved(kind)) return "full";
    return this.presumes(kind) ? "presumed" : "unread";
  }

  lookUp<T extends KubeObject>(kind: Kind<T>, key: string): Lookup<T> {
    const object = this.cache.kindNamed(groupKindOf(kind)) && this.cache.get(kind, key);
    if (object) return { is: "present", object };
    const extent = this.extentOf(kind, splitKey(key).namespace);
    if (extent === "full" || this.absent.has(`${groupKindOf(kind)} ${key}`)) return { is: "absent" };
    return { is: "unread", presumedAbsent: extent === "presumed" };
  }

  /** A namesake with another UID shows that the owner is absent. */
  ownerOf(dependent: KubeObject, reference: OwnerReference): Lookup<KubeObject> {
    const place = this.placeOf(dependent, reference);
    if (!place) return { is: "unread", presumedAbsent: false };
    const found = this.lookUp(place.kind, place.key);
    return found.is === "present" && found.object.metadata.uid !== reference.uid ? { is: "absent" } : found;
  }

  /** Where an owner would be, if its kind is known. */
  placeOf({ metadata }: KubeObject, reference: OwnerReference): { kind: Kind; key: string } | undefined {
    const kind = this.cache.kindNamed(groupKindOf(reference));
    return kind && { kind, key: keyFor(kind.namespaced ? metadata.namespace : undefined, reference.name) };
  }

  /** Makes a kind known that may have no objects. */
  declare(kind: Kind): void {
    this.cache.open(kind);
    this.declared.add(this.cache.kindNamed(groupKindOf(kind)) ?? kind);
  }

  /** Adds or replaces an object as it is. */
  put(object: KubeObject): void {
    this.cache.set(this.kindOf(object), keyOf(object), object);
  }

  /** Adds or replaces an object, and keeps only its trimmed form. `again` reads it from its file once more. */
  putTrimmed(object: KubeObject, again?: () => KubeObject): KubeObject {
    const kept = trimming(object, again);
    this.put(kept);
    return kept;
  }

  remove(object: KubeObject): void {
    this.cache.set(this.kindOf(object), keyOf(object), undefined);
  }

  /**
   * Lists, on a live cluster, whichever of these kinds has not been listed there. A user who may not list a kind
   * everywhere gets it from each namespace that allows it, with `orByNamespace`. `whole` keeps the objects untrimmed.
   */
  async read(kinds: readonly Kind[], namespace?: string, { whole = false, orByNamespace = true } = {}): Promise<void> {
    if (!this.server) return;
    await Promise.all(
      kinds.map(async (kind) => {
        const within = kind.namespaced ? namespace : undefined;
        await this.listOnce(kind, within, whole);
        if (!kind.namespaced || within || !orByNamespace || this.extentOf(kind) === "full") return;
        await this.listOnce(Namespaces, undefined, false);
        const names = this.lists.has(Namespaces) ? this.cache.all(Namespaces).map(keyOf) : this.likelyNamespaces;
        await Promise.all(names.map((name) => this.listOnce(kind, name, whole)));
      }),
    );
  }

  /** Like `lookUp`, but asks a live cluster for what is unread: a user may be allowed to get what they may not list. */
  async fetch<T extends KubeObject>(kind: Kind<T>, key: string): Promise<Lookup<T>> {
    const { server } = this;
    if (server && this.lookUp(kind, key).is === "unread")
      await this.once(`get ${groupKindOf(kind)} ${key}`, () => this.getAfresh(server, kind, key));
    return this.lookUp(kind, key);
  }

  /** Reads the objects that selectors choose, without the rest of their kind. False if that was refused, or this is a file. */
  async select(kind: Kind, selection: Selection): Promise<boolean> {
    if (this.extentOf(kind, selection.namespace) === "full") return true;
    try {
      const objects = await this.server?.list(this.served(kind), selection);
      for (const object of objects ?? []) if (this.lookUp(kind, keyOf(object)).is !== "present") this.put(object);
      if (objects) this.selections.add(selectionId(kind, selection));
      return objects !== undefined;
    } catch (error) {
      if (!leavesGap(error, kind) && !hasReason(error, "BadRequest")) throw error;
      return false;
    }
  }

  /** Whether every object that the selectors choose is here. */
  holdsAll(kind: Kind, selection: Selection): boolean {
    return this.extentOf(kind, selection.namespace) === "full" || this.selections.has(selectionId(kind, selection));
  }

  /** The same objects, untrimmed. One that has left a live cluster since it was listed is left out. */
  async whole<T extends KubeObject>(objects: readonly T[]): Promise<T[]> {
    const { server } = this;
    if (!server) return objects.map(untrimmed);
    const current = (object: KubeObject): KubeObject | undefined => this.cache.get(this.kindOf(object), keyOf(object));
    const groups = new Map<string, KubeObject[]>();
    for (const object of objects.flatMap((object) => current(object) ?? []).filter(isTrimmed)) {
      const name = `${groupKindOf(object)} ${object.metadata.namespace}`;
      if (!groups.get(name)?.push(object)) groups.set(name, [object]);
    }
    const reads = [...groups.values()].flatMap((group) => {
      const [kind, namespace] = [this.kindOf(group[0] as KubeObject), group[0]?.metadata.namespace];
      // A cluster-wide kind can only be listed in full, however few of its objects are wanted.
      const isListCheaper =
        group.length > MOST_GETS && (namespace || group.length * LISTED_PER_GET > this.cache.all(kind).length);
      if (isListCheaper) return this.listAfresh(server, kind, namespace, true);
      return group.map((object) => this.getAfresh(server, kind, keyOf(object)));
    });
    await Promise.all(reads);
    return objects.flatMap((object) => (current(object) as T | undefined) ?? []);
  }

  /** Replaces all that is known of some kinds, and of what the server serves, with what a newer reading holds. */
  adopt(newer: Inventory, kinds: readonly Kind[]): void {
    this.learn(newer.facts.apis);
    for (const kind of kinds) {
      for (const { cache } of [this, newer]) cache.open(kind);
      for (const object of this.cache.all(kind)) this.remove(object);
      for (const object of newer.cache.all(kind)) this.put(object);
      this.lists.copy(kind, newer.lists);
    }
  }

  /** Forgets what was read on demand, so that it is read again. Someone else keeps these kinds current. */
  forgetAllBut(kept: readonly Kind[]): void {
    const names = new Set(kept.map(groupKindOf));
    const others = this.kinds().filter((kind) => !names.has(groupKindOf(kind)));
    this.adopt(new Inventory({ ...this.facts, apis: undefined }), others);
    for (const record of [this.absent, this.selections, this.tried]) record.clear();
  }

  close(): void {
    this.server?.close();
  }

  /** Takes in what the server now serves. */
  learn(apis: Facts["apis"]): void {
    if (!apis) return;
    this.facts.apis = apis;
    this.listedKinds = new Set(apis.resources.map(groupKindOf));
    for (const { apiVersion, kind, plural, namespaced, verbs } of apis.resources)
      if (verbs.includes("list") && verbs.includes("watch")) this.cache.open({ apiVersion, kind, plural, namespaced });
  }

  private isUnserved(kind: Type): boolean {
    const { listedKinds, facts } = this;
    if (!listedKinds || listedKinds.has(groupKindOf(kind))) return false;
    return !facts.apis?.unavailable.some((apiVersion) => groupOf(apiVersion) === groupOf(kind.apiVersion));
  }

  private kindOf(object: KubeObject): Kind {
    if (this.lastKind?.kind !== object.kind || this.lastKind.apiVersion !== object.apiVersion) {
      this.lastKind = this.cache.kindNamed(groupKindOf(object)) ?? guessKind(object);
      this.declare(this.lastKind);
    }
    return this.lastKind;
  }

  private once(name: string, work: () => Promise<void>): Promise<void> {
    const done = this.tried.get(name) ?? work();
    this.tried.set(name, done);
    return done;
  }

  private async listOnce(kind: Kind, namespace: string | undefined, whole: boolean): Promise<void> {
    const { server } = this;
    if (!server || this.extentOf(kind, namespace) === "full") return;
    await this.once(`list ${groupKindOf(kind)} ${namespace}`, () => this.listAfresh(server, kind, namespace, whole));
  }

  /** The kind in a version that the server has. */
  private served(kind: Kind): Kind {
    const versions = this.facts.apis?.resources.filter((resource) => groupKindOf(resource) === groupKindOf(kind));
    return versions?.find(({ apiVersion }) => apiVersion === kind.apiVersion) ?? versions?.[0] ?? kind;
  }

  private async listAfresh(server: Server, kind: Kind, namespace: string | undefined, whole: boolean): Promise<void> {
    const keep = whole ? undefined : trimming;
    let objects: KubeObject[];
    try {
      objects = await this.inTurn(() => server.list(this.served(kind), { namespace, keep }));
    } catch (error) {
      if (!leavesGap(error, kind)) throw error;
      return this.lists.markRefused(kind, namespace);
    }
    this.cache.open(kind);
    for (const object of objects) {
      const known = this.cache.get(kind, keyOf(object));
      // A fork may hold the whole object already, and a trimmed one must not take its place.
      if (whole || !known || isTrimmed(known)) this.put(object);
    }
    this.lists.markRead(kind, namespace);
  }

  private async getAfresh(server: Server, kind: Kind, key: string): Promise<void> {
    try {
      const object = await this.inTurn(() => server.get(this.served(kind), key));
      this.cache.open(kind);
      this.cache.set(kind, key, object);
      if (!object) this.absent.add(`${groupKindOf(kind)} ${key}`);
    } catch (error) {
      if (!leavesGap(error, kind) && !hasReason(error, "BadRequest")) throw error;
    }
  }
}
