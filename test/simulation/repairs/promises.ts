/* What the repairs and the trash promise. It is judged from the store, the driver's calls and what users have asked for. */

import { Claims, resourceOf, Secrets, Volumes } from "../../../src/kube/kinds.js";
import { NAMESPACE, type World } from "../world.js";

export const TRASH_MS = 7 * 24 * 3_600_000;
const HELD_BY = "fix.stowage/held-by";
const IN_CARE = "trash.stowage/policy";

const markOf = ({ metadata }, key) => metadata.annotations?.[key];
const isRetained = ({ spec }) => spec.persistentVolumeReclaimPolicy === "Retain";

interface Disk {
  id: string;
  /** The last volume that stood for it. */
  volume;
  /** The claim that last had it, and when that went. */
  claim?: { name: string; uid: string; leftAtMs?: number };
  /** A user has done something that takes its claim away. */
  isCondemned?: boolean;
  /** It need not be with its claim: a repair was abandoned, or a user has deleted its volume. */
  isExcused?: boolean;
  /** Its claim was gone while its policy was Delete, after which nothing can be promised. */
  isForfeit?: boolean;
  /** A user has agreed to its destruction. */
  isGivenUp?: boolean;
  /** The trash has had it in its care. */
  isInCare?: boolean;
  /** Someone has asked for Retain, and meant it to last. */
  isKeptForGood?: boolean;
  /** A repair may have left it at Retain, and says so. */
  mayStay?: boolean;
  isDestroyed?: boolean;
}

export class Promises {
  readonly disks = new Map<string, Disk>();
  /** The claims of the set from this ordinal up, or all claims at -1, have been condemned, those made later too. */
  private fewestReplicas = Number.POSITIVE_INFINITY;
  private readonly condemnedClaims = new Set<string>();
  private readonly excusedClaims = new Set<string>();
  /** The claims that a repair is to give another disk: with other data, and with the same. */
  private readonly replaced = new Set<string>();
  private readonly moved = new Set<string>();

  constructor(private readonly world: World) {
    const listen = (kind, check) => world.store.collection(resourceOf(kind)).listen(check);
    listen(Volumes, (change) => this.volumeChanged(change));
    listen(Claims, (change) => this.claimChanged(change));
    world.callListeners.push((method, { volumeId }) => method === "deleteVolume" && this.destroyed(volumeId));
  }

  condemn(claimName: string): void {
    this.condemnedClaims.add(claimName);
  }

  condemnFrom(ordinal: number): void {
    this.fewestReplicas = Math.min(this.fewestReplicas, ordinal);
  }

  keepForGood(volumeName: string): void {
    const disk = this.diskOf(volumeName);
    if (disk) disk.isKeptForGood = true;
  }

  excuse(volumeName: string): void {
    const disk = this.diskOf(volumeName);
    if (!disk) return;
    Object.assign(disk, { isExcused: true, mayStay: true });
    this.excusedClaims.add(disk.claim?.name ?? disk.volume.spec.claimRef?.name);
  }

  /** Even a move that is given up leaves each claim with all its data. */
  abandoned(name: string): void {
    for (const disk of this.disks.values())
      if (["move", "snapshot"].includes(name)) disk.mayStay = true;
      else this.excuse(disk.volume.metadata.name);
  }

  agreedTo({ destroys, steps }): void {
    for (const name of destroys) Object.assign(this.diskOf(name) ?? {}, { isGivenUp: true });
    for (const { does, target, patch, pairings = [], draft, batch } of steps) {
      if (does === "delete" && target.kind.kind === Claims.kind) this.condemn(target.key.split("/")[1]);
      const isLasting = patch?.spec?.persistentVolumeReclaimPolicy === "Retain" || draft?.kind === Volumes.kind;
      if (isLasting) Object.assign(this.diskOf(target.key) ?? {}, { mayStay: true });
      for (const { claim } of pairings) this.replaced.add(claim.metadata.name);
      for (const { claim, way } of batch?.moves ?? [])
        (way.by === "restore" ? this.replaced : this.moved).add(claim.metadata.name);
    }
  }

  saidDone(name: string, { volumes }): void {
    if (name === "protect") for (const volume of volumes) this.keepForGood(volume);
  }

  /** Whether anyone has asked for this disk's claim to go, or to have another disk. */
  mayBeParted({ claim, isExcused }: Disk): boolean {
    return isExcused || this.isCondemned(claim.name) || this.replaced.has(claim.name) || this.moved.has(claim.name);
  }

  /** Whether anyone has asked for something after which this claim has other data. A move is no such thing. */
  mayLoseRecords(claimName: string): boolean {
    return this.isCondemned(claimName) || this.replaced.has(claimName) || this.excusedClaims.has(claimName);
  }

  private isCondemned(claimName: string): boolean {
    const ordinal = /^data-db-(\d+)$/.exec(claimName)?.[1];
    return this.condemnedClaims.has(claimName) || this.fewestReplicas <= Number(ordinal ?? -1);
  }

  private diskOf(volumeName: string): Disk | undefined {
    return [...this.disks.values()].find(({ volume }) => volume.metadata.name === volumeName);
  }

  private noteForfeit(disk: Disk): void {
    const { claimRef } = disk.volume.spec;
    const isLoose =
      claimRef?.uid && this.world.get(Claims, `${NAMESPACE}/${claimRef.name}`)?.metadata.uid !== claimRef.uid;
    if (!disk.claim || !isLoose || isRetained(disk.volume) || disk.isForfeit) return;
    disk.isForfeit = true;
    const why = this.whyTooEarly(disk);
    if (why) this.world.fail(`${why}: ${disk.id}`);
  }

  /** From the moment that a volume says Delete and has no claim, its driver may destroy the disk. */
  private whyTooEarly(disk: Disk): string | undefined {
    if (disk.isGivenUp) return undefined;
    if (disk.isKeptForGood) return "a disk was let go that someone had asked to retain";
    if (markOf(disk.volume, HELD_BY)) return "a disk was let go while a repair held it";
    const hasWaited = this.world.clock.now() - disk.claim.leftAtMs >= TRASH_MS;
    if (disk.isInCare) return hasWaited ? undefined : "a disk left the trash early";
    return this.isCondemned(disk.claim.name) ? undefined : "a disk was let go whose claim nobody had asked to delete";
  }

  private destroyed(id: string): void {
    const disk = this.disks.get(id);
    if (!disk) return;
    disk.isDestroyed = true;
    if (disk.claim && !disk.isForfeit) this.world.fail(`a disk was destroyed that was never due: ${id}`);
  }

  private isWanted({ metadata, spec: { claimRef } }): boolean {
    const claim = claimRef && this.world.get(Claims, `${NAMESPACE}/${claimRef.name}`);
    return !claimRef?.uid || (claim?.metadata.uid === claimRef.uid && claim.spec.volumeName === metadata.name);
  }

  private volumeChanged({ type, object, previous }): void {
    const id = object.spec.csi.volumeHandle;
    const disk = this.disks.get(id) ?? { id, volume: object };
    this.disks.set(id, Object.assign(disk, { volume: object }));
    if (type === "DELETED") return;
    disk.isInCare ||= markOf(object, IN_CARE) !== undefined;
    const [before, holder] = [previous && markOf(previous, HELD_BY), markOf(object, HELD_BY)];
    if (before && holder && before !== holder && this.world.get(Secrets, before))
      this.world.fail(`two repairs held one volume: ${id}`);
    if (previous && isRetained(previous) && !isRetained(object) && object.status?.phase === "Released") {
      if (before && !disk.isGivenUp) this.world.fail(`a repair gave Delete back to a Released volume: ${id}`);
      // Kubernetes' own provisioner would destroy it, where Stowage's looks at the claim first.
      if (this.isWanted(object)) this.world.fail(`Delete was given to a Released volume that a claim wants: ${id}`);
    }
    this.noteForfeit(disk);
  }

  private claimChanged({ type, object: { metadata, spec, status } }): void {
    const disk = this.diskOf(spec.volumeName);
    // A move's own claims only borrow a disk, or have one that nobody has used yet.
    if (!disk || metadata.labels?.["fix.stowage/scratch"]) return;
    if (type !== "DELETED") {
      if (status.phase === "Bound" && disk.volume.spec.claimRef?.uid === metadata.uid)
        disk.claim = { name: metadata.name, uid: metadata.uid };
    } else if (disk.claim?.uid === metadata.uid) {
      disk.claim.leftAtMs = this.world.clock.now();
      this.noteForfeit(disk);
      if (!this.mayBeParted(disk)) this.world.fail(`a claim went that nobody had asked to delete: ${metadata.name}`);
    }
  }
}
