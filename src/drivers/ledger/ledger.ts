import type { Disk, Disks, Shelf } from "../local/disks.js";

/**
 * Disks that are only entries, for a fork: nothing here can reach a real one. A disk that the
 * ledger has not heard of is looked up in the cluster's objects, which are taken at their word.
 */
export class Ledger implements Disks {
  private readonly entries = {
    volumes: new Map<string, Disk | undefined>(),
    snapshots: new Map<string, Disk | undefined>(),
  };

  constructor(private readonly described: (shelf: Shelf, id: string) => Disk | undefined = () => undefined) {}

  async read(shelf: Shelf, id: string): Promise<Disk | undefined> {
    return this.entries[shelf].has(id) ? this.entries[shelf].get(id) : this.described(shelf, id);
  }

  async list(shelf: Shelf): Promise<Disk[]> {
    return [...this.entries[shelf].values()].filter((disk) => disk !== undefined);
  }

  async add(shelf: Shelf, disk: Disk): Promise<void> {
    this.entries[shelf].set(disk.id, disk);
  }

  resize(volume: Disk): Promise<void> {
    return this.add("volumes", volume);
  }

  async remove(shelf: Shelf, id: string): Promise<void> {
    this.entries[shelf].set(id, undefined);
  }

  contentPath(): string {
    return "";
  }

  async usedBytes(): Promise<bigint> {
    return 0n;
  }
}
