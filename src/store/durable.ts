import { closeSync, constants, openSync, writeSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { ClassicLevel } from "classic-level";
import { hasCode, messageOf, UserError } from "../kube/errors.js";
import type { Revision } from "./collection.js";
import { jsonOf } from "./serialise.js";
import { type Contents, type Disk, Store } from "./store.js";

/*
 * LevelDB holds each object as JSON under "collection/key", and a summary that every batch rewrites.
 * It skips a damaged log without a word, so two checks stand beside it: the summary has the sum of all
 * records' checksums, and a plain file has the last revision that was acknowledged.
 */
const SUMMARY_KEY = "!summary";
const ACKNOWLEDGED_FILE = "ACKNOWLEDGED";

interface Summary {
  revision: number;
  checksum: number;
}

/** Opens the store in a directory of its own, and creates it if there is none. */
export async function openDurableStore(directory: string): Promise<Store> {
  const { ClassicLevel } = await import("classic-level");
  let level: ClassicLevel | undefined;
  let logs: [name: string, bytes: Buffer][] = [];
  try {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    const files = await readdir(directory);
    const isNew = !files.some((name) => name === ACKNOWLEDGED_FILE || /\.(log|ldb)$/.test(name));
    const logNames = files.filter((name) => name.endsWith(".log"));
    logs = await Promise.all(logNames.map(async (name) => [name, await readFile(join(directory, name))]));
    level = new ClassicLevel(directory, { createIfMissing: isNew });
    await level.open();
    const disk = new LevelDisk(level);
    return new Store(await disk.load(), disk);
  } catch (error) {
    await level?.close();
    const cause = error instanceof Error && error.cause ? error.cause : error;
    if (hasCode(cause, "LEVEL_LOCKED")) throw new UserError(`${directory} is in use by another running cluster`);
    // Opening consumed the logs, and what it skipped may still be of use to someone.
    await Promise.allSettled(
      logs.map(([name, bytes]) => writeFile(join(directory, `${name}.kept`), bytes, { mode: 0o600, flag: "wx" })),
    );
    throw new UserError(`the store in ${directory} is damaged or cannot be read: ${messageOf(cause)}`);
  }
}

class LevelDisk implements Disk {
  private readonly checksums = new Map<string, number>();
  private summary: Summary = { revision: 1, checksum: 0 };
  private acknowledgedFile: number | undefined;
  /** What the records of failed batches held before. Such a batch may have reached the disk all the same. */
  private readonly repairs = new Map<string, string | undefined>();

  constructor(private readonly level: ClassicLevel) {}

  async load(): Promise<Contents> {
    const collections: Contents["collections"] = new Map();
    let checksum = 0;
    for (const [record, json] of await this.level.iterator().all()) {
      if (record === SUMMARY_KEY) {
        this.summary = JSON.parse(json);
        continue;
      }
      const slash = record.indexOf("/");
      const name = record.slice(0, slash);
      const objects = collections.get(name) ?? new Map();
      collections.set(name, objects.set(record.slice(slash + 1), JSON.parse(json)));
      const own = crc32(json);
      this.checksums.set(record, own);
      checksum = (checksum + own) >>> 0;
    }
    if (checksum !== this.summary.checksum) throw new Error("its objects do not match their checksum");
    const path = join(this.level.location, ACKNOWLEDGED_FILE);
    const acknowledged = Number(await readFile(path, { encoding: "utf8", flag: "a+" }));
    const { revision } = this.summary;
    if (acknowledged > revision) throw new Error(`it ends at revision ${revision}, but ${acknowledged} was written`);
    this.acknowledgedFile = openSync(path, constants.O_WRONLY);
    return { revision, collections };
  }

  async write(revisions: Revision[]): Promise<void> {
    const records = new Map<string, string | undefined>();
    for (const revision of revisions) {
      records.set(recordOf(revision), revision.type === "DELETED" ? undefined : jsonOf(revision.object));
    }
    try {
      await this.repair();
      await this.store(records, revisions.at(-1)?.number ?? this.summary.revision);
    } catch (error) {
      for (const revision of revisions) {
        const record = recordOf(revision);
        if (!this.repairs.has(record)) this.repairs.set(record, revision.previous && jsonOf(revision.previous));
      }
      throw error instanceof Error && error.cause ? error.cause : error;
    }
    this.noteAcknowledged();
  }

  async close(): Promise<void> {
    // If the disk still fails, the next start finds either all of the failed batch or none of it.
    await this.repair().catch(() => {});
    if (this.acknowledgedFile !== undefined) closeSync(this.acknowledgedFile);
    await this.level.close();
  }

  private async store(records: Map<string, string | undefined>, revision: number): Promise<void> {
    const batch = this.level.batch();
    const checksums: [string, number | undefined][] = [];
    let { checksum } = this.summary;
    for (const [record, json] of records) {
      if (json === undefined) batch.del(record);
      else batch.put(record, json);
      const own = json === undefined ? undefined : crc32(json);
      checksums.push([record, own]);
      checksum = (checksum + (own ?? 0) - (this.checksums.get(record) ?? 0)) >>> 0;
    }
    const summary = { revision, checksum };
    await batch.put(SUMMARY_KEY, JSON.stringify(summary)).write({ sync: true });
    this.summary = summary;
    for (const [record, own] of checksums) {
      if (own === undefined) this.checksums.delete(record);
      else this.checksums.set(record, own);
    }
  }

  /** After a failed write, LevelDB's log may end in half a record. Opening it again starts a new log. */
  private async repair(): Promise<void> {
    if (this.repairs.size === 0) return;
    await this.level.close();
    await this.level.open({ createIfMissing: false });
    await this.store(this.repairs, this.summary.revision);
    this.repairs.clear();
  }

  private noteAcknowledged(): void {
    try {
      if (this.acknowledgedFile !== undefined) writeSync(this.acknowledgedFile, String(this.summary.revision), 0);
    } catch {
      // The batch is safe, and a mark that lags only detects less.
    }
  }
}

function recordOf({ collection, key }: Revision): string {
  return `${collection}/${key}`;
}
