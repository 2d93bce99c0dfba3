import type { AccessMode, PersistentVolume, PersistentVolumeClaim } from "../kube/objects.js";
import { parseQuantity } from "../kube/quantity.js";
import { classNameOf } from "./storage-class.js";
import { fits, isFree, offersModes, volumeModeOf } from "./volume-match.js";

interface Entry {
  nanos: bigint;
  name: string;
  volume: PersistentVolume;
}

/** Volumes that differ only in size and labels, smallest first. */
interface Shelf {
  accessModes: AccessMode[];
  entries: Entry[];
}

function aisleOf(object: PersistentVolume | PersistentVolumeClaim): string {
  return `${volumeModeOf(object)} ${object.spec.volumeAttributesClassName ?? ""} ${classNameOf(object)}`;
}

/** The first position at or after which an entry of this size and name belongs. */
function positionOf(entries: readonly Entry[], nanos: bigint, name: string): number {
  let low = 0;
  let high = entries.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    const entry = entries[middle];
    if (entry && (entry.nanos < nanos || (entry.nanos === nanos && entry.name < name))) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The volumes that any claim may take, arranged so that finding the smallest fit needs no scan. */
export class FreeVolumes {
  private readonly aisles = new Map<string, Map<string, Shelf>>();
  private readonly shelved = new Map<string, { shelf: Shelf; entry: Entry }>();

  /** Takes in the latest state of a volume; undefined if it is gone, or is being taken. */
  set(name: string, volume: PersistentVolume | undefined): void {
    const known = this.shelved.get(name);
    if (known) {
      known.shelf.entries.splice(positionOf(known.shelf.entries, known.entry.nanos, name), 1);
      this.shelved.delete(name);
    }
    if (!volume || !isFree(volume)) return;
    const shelf = this.shelfFor(volume);
    const entry = { nanos: parseQuantity(volume.spec.capacity.storage).nanos, name, volume };
    shelf.entries.splice(positionOf(shelf.entries, entry.nanos, name), 0, entry);
    this.shelved.set(name, { shelf, entry });
  }

  /** For each set of access modes, the smallest volume that fits the claim and is acceptable. */
  smallestFits(
    claim: PersistentVolumeClaim,
    acceptable: (volume: PersistentVolume) => boolean = () => true,
  ): PersistentVolume[] {
    const found: PersistentVolume[] = [];
    for (const { accessModes, entries } of this.aisles.get(aisleOf(claim))?.values() ?? []) {
      if (!offersModes(accessModes, claim.spec.accessModes)) continue;
      const wanted = parseQuantity(claim.spec.resources.requests.storage).nanos;
      for (let position = positionOf(entries, wanted, ""); position < entries.length; position++) {
        const volume = entries[position]?.volume;
        if (volume && fits(volume, claim) && acceptable(volume)) {
          found.push(volume);
          break;
        }
      }
    }
    return found;
  }

  private shelfFor(volume: PersistentVolume): Shelf {
    const aisle = this.aisles.get(aisleOf(volume)) ?? new Map<string, Shelf>();
    this.aisles.set(aisleOf(volume), aisle);
    const accessModes = [...new Set(volume.spec.accessModes)].sort();
    const shelf = aisle.get(accessModes.join()) ?? { accessModes, entries: [] };
    aisle.set(accessModes.join(), shelf);
    return shelf;
  }
}
