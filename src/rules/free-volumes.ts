import type { AccessMode, PersistentVolume, PersistentVolumeClaim } from "../kube/objects.js";
import { parseQuantity } from "../kube/quantity.js";
import { classNameOf } from "./storage-class.js";
import { fits, isFree, offersModes, volumeModeOf } from "./volume-match.js";

/** Volumes of one size. The first by name is last, where taking it moves no other. */
interface Bin {
  nanos: bigint;
  volumes: PersistentVolume[];
}

/** Volumes that differ only in size and labels, smallest first. */
interface Shelf {
  accessModes: AccessMode[];
  bins: Bin[];
}

function aisleOf(object: PersistentVolume | PersistentVolumeClaim): string {
  return `${volumeModeOf(object)} ${object.spec.volumeAttributesClassName ?? ""} ${classNameOf(object)}`;
}

/** The position of the first item that does not come before the one sought. */
function positionIn<T>(items: readonly T[], comesBefore: (item: T) => boolean): number {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (comesBefore(items[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function positionOfSize(bins: readonly Bin[], nanos: bigint): number {
  return positionIn(bins, (bin) => bin.nanos < nanos);
}

function positionOfName({ volumes }: Bin, name: string): number {
  return positionIn(volumes, ({ metadata }) => metadata.name > name);
}

/** The volumes that any claim may take, arranged so that finding the smallest fit needs no scan. */
export class FreeVolumes {
  private readonly aisles = new Map<string, Map<string, Shelf>>();
  private readonly shelved = new Map<string, { shelf: Shelf; bin: Bin }>();

  /** Takes in the latest state of a volume; undefined if it is gone, or is being taken. */
  set(name: string, volume: PersistentVolume | undefined): void {
    const known = this.shelved.get(name);
    if (known) {
      const { shelf, bin } = known;
      bin.volumes.splice(positionOfName(bin, name), 1);
      if (bin.volumes.length === 0) shelf.bins.splice(positionOfSize(shelf.bins, bin.nanos), 1);
      this.shelved.delete(name);
    }
    if (!volume || !isFree(volume)) return;
    const shelf = this.shelfFor(volume);
    const { nanos } = parseQuantity(volume.spec.capacity.storage);
    const position = positionOfSize(shelf.bins, nanos);
    if (shelf.bins[position]?.nanos !== nanos) shelf.bins.splice(position, 0, { nanos, volumes: [] });
    const bin = shelf.bins[position] as Bin;
    bin.volumes.splice(positionOfName(bin, name), 0, volume);
    this.shelved.set(name, { shelf, bin });
  }

  /** For each set of access modes, the smallest volume that fits the claim and is acceptable. */
  smallestFits(
    claim: PersistentVolumeClaim,
    acceptable: (volume: PersistentVolume) => boolean = () => true,
  ): PersistentVolume[] {
    const found: PersistentVolume[] = [];
    for (const { accessModes, bins } of this.aisles.get(aisleOf(claim))?.values() ?? []) {
      if (!offersModes(accessModes, claim.spec.accessModes)) continue;
      const wanted = parseQuantity(claim.spec.resources.requests.storage).nanos;
      let volume: PersistentVolume | undefined;
      for (let position = positionOfSize(bins, wanted); !volume && position < bins.length; position++)
        volume = bins[position]?.volumes.findLast((candidate) => fits(candidate, claim) && acceptable(candidate));
      if (volume) found.push(volume);
    }
    return found;
  }

  private shelfFor(volume: PersistentVolume): Shelf {
    const aisle = this.aisles.get(aisleOf(volume)) ?? new Map<string, Shelf>();
    this.aisles.set(aisleOf(volume), aisle);
    const accessModes = [...new Set(volume.spec.accessModes)].sort();
    const shelf = aisle.get(accessModes.join()) ?? { accessModes, bins: [] };
    aisle.set(accessModes.join(), shelf);
    return shelf;
  }
}
