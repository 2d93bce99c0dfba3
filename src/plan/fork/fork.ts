import { volumesByDisk } from "../../doctor/shared-disk.js";
import { Ledger } from "../../drivers/ledger/ledger.js";
import type { Disk, Shelf } from "../../drivers/local/disks.js";
import { Engine } from "../../embedded/engine.js";
import { adoptDrivers, adoptNodes } from "../../embedded/saved-cluster.js";
import { invariant } from "../../kube/errors.js";
import { DEFAULT_FEATURE_GATES } from "../../kube/feature-gates.js";
import { type Kind, Namespaces, resourceOf, SnapshotContents } from "../../kube/kinds.js";
import { silentLog } from "../../kube/log.js";
import { keyOf } from "../../kube/metadata.js";
import type { KubeObject, OwnerReference } from "../../kube/objects.js";
import { bytesOf } from "../../kube/quantity.js";
import { csiDiskId } from "../../rules/disk-identity.js";
import { volumeModeOf } from "../../rules/volume-match.js";
import { indexOf, keysFrom, type View } from "../../runtime/view.js";
import { Journal } from "./journal.js";
import { restoreLingeringMounts } from "./lingering-mounts.js";
import { Holdings, type Origin } from "./origin.js";
import { lookUpOwner, newOwnerships, type Ownership } from "./owners.js";

const MOST_WRITES_TO_ONE_OBJECT = 50_000;

const contentsBySnapshot = indexOf(SnapshotContents, ({ spec, status }) =>
  keysFrom(status?.snapshotHandle ?? spec.source.snapshotHandle).map((handle) => csiDiskId(spec.driver, handle)),
);
const nothing = async (): Promise<void> => {};
const NO_FILES = { deletePath: nothing, scrubPath: nothing, discard: nothing };

function describedIn(view: View, driver: string, shelf: Shelf, id: string): Disk | undefined {
  const [volume] = shelf === "volumes" ? view.find(volumesByDisk, csiDiskId(driver, id)) : [];
  const [content] = shelf === "snapshots" ? view.find(contentsBySnapshot, csiDiskId(driver, id)) : [];
  if (!volume && !content) return undefined;
  const bytes = volume ? bytesOf(volume.spec.capacity.storage) : BigInt(content?.status?.restoreSize ?? 0);
  const mode = volume ? volumeModeOf(volume) : content?.spec.sourceVolumeMode;
  return {
    id,
    accessType: mode === "Block" ? "block" : "mount",
    capacityBytes: bytes,
    usableBytes: bytes,
    createdAtMs: 0,
  };
}

/** The whole engine on a copy of a cluster, in memory, on a virtual clock, with a ledger for every driver. */
export class Fork extends Holdings {
  readonly engine: Engine;
  readonly journal: Journal;
  /** Pods that the scheduler and the kubelets leave as they are. */
  readonly held: Set<string>;
  /** Objects that were read from the real cluster after the fork was made. */
  readonly filled = new Map<string, KubeObject>();
  /** New owners that may not exist, for all that could be read. */
  readonly doubtfulOwnerships: Ownership[] = [];
  private readonly absentOwners = new Set<string>();
  private checkedEntries = 0;
  private readonly formerKinds: Kind[];
  private started: Promise<void> | undefined;
  private failure: string | undefined;

  constructor(readonly origin: Origin) {
    super(origin.store.fork());
    this.held = new Set(origin.stuckPods);
    this.journal = new Journal(this.store);
    this.engine = new Engine({
      store: this.store,
      time: { startMs: origin.timeMs, flows: false },
      featureGates: DEFAULT_FEATURE_GATES,
      machines: [],
      standIns: [],
      disksFor: (driver) => new Ledger((shelf, id) => describedIn(this.engine.runtime.view, driver, shelf, id)),
      filesFor: () => NO_FILES,
      log: { ...silentLog, error: (fields, message) => (this.failure ??= `${message}: ${JSON.stringify(fields)}`) },
    });
    this.formerKinds = this.engine.api.backend.registry.kinds();
    this.followAll();
  }

  /** Whether anything has been written. Until then nothing moves. */
  get hasStarted(): boolean {
    return this.started !== undefined;
  }

  /** Does something as the user, or for a reason of our own, and lets all that follows at once happen. */
  async act<T>(author: Journal["author"], write: () => Promise<T>): Promise<T> {
    const { journal } = this;
    const known = journal.entries.length;
    // Controllers wake only on a later turn of the event loop, by which time the write has ended.
    journal.author = author;
    try {
      return await write();
    } finally {
      journal.author = undefined;
      if (journal.entries.length > known) await this.settle();
    }
  }

  /** Adds objects of the real cluster, unless the fork has, or has had, something of that name. */
  async fill(kind: Kind, objects: KubeObject[]): Promise<void> {
    const namespaceIsThere = ({ metadata }: KubeObject): boolean =>
      !metadata.namespace || !this.wasRemoved(metadata.namespace);
    const fresh = objects.filter(
      (object) =>
        !this.origin.uids.has(object.metadata.uid) &&
        !this.filled.has(object.metadata.uid) &&
        !this.get(kind, keyOf(object)) &&
        namespaceIsThere(object),
    );
    for (const object of fresh) this.filled.set(object.metadata.uid, object);
    this.journal.follow(resourceOf(kind));
    await this.act("loader", () => this.engine.api.restore(fresh));
    if (this.hasStarted) await this.settle();
  }

  async settle(horizonMs = 0): Promise<void> {
    this.followAll();
    this.started ??= this.start();
    await this.started;
    adoptDrivers(
      this.engine,
      this.journal.entries.filter(({ byUser }) => byUser).map(({ object }) => object),
    );
    do await this.engine.settle(horizonMs);
    while (await this.checkNewOwners());
    // A controller that broke has left something undone, and what is undone looks safe.
    invariant(!this.failure, `the fork runs without fault, but ${this.failure}`);
  }

  close(): Promise<void> {
    return this.engine.stop();
  }

  isUnread(owner: OwnerReference, namespace: string | undefined): boolean {
    const { origin, filled, journal, absentOwners } = this;
    const { uid } = owner;
    const isKnown =
      origin.uids.has(uid) || filled.has(uid) || absentOwners.has(uid) || journal.historyOf(uid).length > 0;
    return !isKnown && !origin.source.coverage.knows(owner, namespace);
  }

  /**
   * An owner that the real cluster already had is alive, or its dependent would be gone. One that is named
   * for the first time here may never have existed, and then the garbage collector takes the dependent.
   */
  private async checkNewOwners(): Promise<boolean> {
    const { journal, engine, origin } = this;
    const ownerships = newOwnerships(journal.entries.slice(this.checkedEntries));
    this.checkedEntries = journal.entries.length;
    let foundAbsent = false;
    for (const ownership of ownerships) {
      const { dependent, owner } = ownership;
      const wasAbsent = this.absentOwners.has(owner.uid);
      if (!wasAbsent && !this.isUnread(owner, dependent.metadata.namespace)) continue;
      const found = wasAbsent
        ? "absent"
        : await lookUpOwner(ownership, engine.api.backend.registry.kinds(), origin.source);
      if (found === "unknown") this.doubtfulOwnerships.push(ownership);
      else if (found !== "absent") await this.fill(found.kind, [found.object]);
      else {
        this.absentOwners.add(owner.uid);
        engine.runtime.reconsider(dependent);
        foundAbsent = true;
      }
    }
    return foundAbsent;
  }

  /** Controllers that undo each other's work would keep a preview from ever ending. */
  private stopIfEndless(): void {
    const object = this.journal.entries.at(-1)?.object;
    if (!object || this.journal.historyOf(object.metadata.uid).length <= MOST_WRITES_TO_ONE_OBJECT) return;
    this.failure ??= `${object.kind} ${keyOf(object)} is written without end`;
    void this.engine.runtime.stop();
  }

  private wasRemoved(namespace: string): boolean {
    const original = this.origin.get(Namespaces, namespace);
    return original !== undefined && this.get(Namespaces, namespace)?.metadata.uid !== original.metadata.uid;
  }

  private followAll(): void {
    for (const kind of this.engine.api.backend.registry.kinds()) this.journal.follow(resourceOf(kind));
  }

  private async start(): Promise<void> {
    const { engine, origin, journal } = this;
    const objects = origin.everything();
    adoptNodes(engine, objects);
    adoptDrivers(engine, objects);
    await engine.start({
      assumesConfig: true,
      formerKinds: this.formerKinds,
      isHeld: ({ metadata }) => this.held.has(metadata.uid),
      isUnread: (owner, namespace) => this.isUnread(owner, namespace),
      onPerformed: (performed) => {
        journal.attribute(performed);
        this.stopIfEndless();
      },
    });
    restoreLingeringMounts(origin, engine.kubelet.tenancies);
  }
}
