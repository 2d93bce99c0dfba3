import { closeSync, constants, openSync, writeSync } from "node:fs";
import { mkdir, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { ClassicLevel } from "classic-level";
import { hasCode, messageOf, UserError } from "../kube/errors.js";
import { keyOf } from "../kube/metadata.js";
import { FilesAsFound } from "./as-found.js";
import type { Revision } from "./collection.js";
import { jsonOf } from "./serialise.js";
import { type Contents, type Disk, Store } from "./store.js";

/*
 * LevelDB holds each object as JSON under "collection/key", and a summary that every batch rewrites.
 * It skips a damaged log without a word and reads tables unchecked, so two checks stand beside it: the summary
 * has the sums of all records' checksums, and a plain file has the last revision that was acknowledged.
 */
const SUMMARY_KEY = "!summary";
const ACKNOWLEDGED_FILE = "ACKNOWLEDGED";
const FEWEST_DELETIONS_TO_COMPACT = 1000;

interface Summary {
  revision: number;
  /** Of the records' values. */
  checksum: number;
  /** Of their keys. The first release did not write it. */
  keyChecksum?: number;
}

/** Why the machine, and not the store, is at fault. LevelDB gives only the system's words. */
const OUTSIDE_CAUSES = /no space left|quota exceeded|permission denied|read-only file system|too many open files/i;

/**
 * Opens the store in a directory of its own, and creates it if there is none and none is expected.
 * A damaged one is refused, and left as it was found.
 */
export async function openDurableStore(directory: string, { mustExist = false } = {}): Promise<Store> {
  const { ClassicLevel } = await import("classic-level");
  let level: ClassicLevel | undefined;
  let asFound: FilesAsFound | undefined;
  try {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    const files = await readdir(directory);
    if (mustExist && !files.includes(ACKNOWLEDGED_FILE)) throw new Error(`its file ${ACKNOWLEDGED_FILE} is gone`);
    const isNew = !files.some((name) => name === ACKNOWLEDGED_FILE || /\.(log|ldb)$/.test(name));
    if (!isNew) asFound = await FilesAsFound.of(directory, files);
    level = new ClassicLevel(directory, { createIfMissing: isNew });
    await level.open();
    const disk = new LevelDisk(level);
    const contents = await disk.load(mustExist);
    await asFound?.discardAll(files);
    return new Store(contents, disk);
  } catch (error) {
    await level?.close();
    const cause = error instanceof Error && error.cause ? error.cause : error;
    const [isLocked, why] = [hasCode(cause, "LEVEL_LOCKED"), messageOf(cause)];
    if (isLocked || OUTSIDE_CAUSES.test(why)) {
      await asFound?.discard();
      throw new UserError(
        isLocked
          ? `${directory} is in use by another running cluster`
          : `cannot open the store in ${directory}: ${why}`,
      );
    }
    // If that fails, the files stay in their folder inside the store.
    await asFound?.putBack().catch(() => {});
    throw new UserError(`the store in ${directory} is damaged: ${why}. Nothing was changed; restore it from a backup`);
  }
}

/** The parser's own message would quote the record, which may be a Secret. */
function parseRecord<T>(json: string): T {
  try {
    return Object(JSON.parse(json));
  } catch {
    throw new Error("one of its records is not JSON");
  }
}

class LevelDisk implements Disk {
  private readonly checksums = new Map<string, number>();
  private summary: Summary = { revision: 1, checksum: 0, keyChecksum: 0 };
  private acknowledgedFile: number | undefined;
  /** What the records of failed batches held before. Such a batch may have reached the disk all the same. */
  private readonly repairs = new Map<string, string | undefined>();
  private deletionsSinceCompaction = 0;

  constructor(private readonly level: ClassicLevel) {}

  async load(mustExist: boolean): Promise<Contents> {
    const collections: Contents["collections"] = new Map();
    let [checksum, keyChecksum] = [0, 0];
    for (const [record, json] of await this.level.iterator().all()) {
      if (record === SUMMARY_KEY) {
        this.summary = parseRecord(json);
        continue;
      }
      const slash = record.indexOf("/");
      const name = record.slice(0, slash);
      const objects = collections.get(name) ?? new Map();
      collections.set(name, objects.set(record.slice(slash + 1), parseRecord(json)));
      const own = crc32(json);
      this.checksums.set(record, own);
      checksum = (checksum + own) >>> 0;
      keyChecksum = (keyChecksum + crc32(record)) >>> 0;
    }
    if (checksum !== this.summary.checksum) throw new Error("its objects do not match their checksum");
    const keysAreWhole =
      this.summary.keyChecksum === undefined ? areFiledByName(collections) : this.summary.keyChecksum === keyChecksum;
    if (!keysAreWhole) throw new Error("an object is filed under the wrong key");
    const { revision } = this.summary;
    if (!Number.isSafeInteger(revision)) throw new Error("it has no revision");
    if (mustExist && collections.size === 0) throw new Error("it is empty");
    this.summary = { revision, checksum, keyChecksum };
    await this.checkAcknowledged();
    return { revision, collections };
  }

  private async checkAcknowledged(): Promise<void> {
    const path = join(this.level.location, ACKNOWLEDGED_FILE);
    // The mark is never synced, so a power loss can leave it empty or zeroed.
    const mark = (await readFile(path, { encoding: "utf8", flag: "a+" })).replace(/\0+$/, "");
    if (!/^\d*$/.test(mark)) throw new Error(`its file ${ACKNOWLEDGED_FILE} does not hold a number`);
    const { revision } = this.summary;
    if (Number(mark) > revision) throw new Error(`it ends at revision ${revision}, but ${mark} was written`);
    this.acknowledgedFile = openSync(path, constants.O_WRONLY);
    this.noteAcknowledged();
  }

  async write(revisions: Revision[]): Promise<void> {
    const records = new Map<string, string | undefined>();
    // Only an object's last state in the batch is stored, so the earlier ones are never serialised.
    for (const revision of revisions.toReversed()) {
      const record = recordOf(revision);
      if (!records.has(record)) records.set(record, revision.type === "DELETED" ? undefined : jsonOf(revision.object));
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
    this.compactAfter(revisions.filter(({ type }) => type === "DELETED").length);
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
    let { checksum, keyChecksum = 0 } = this.summary;
    for (const [record, json] of records) {
      if (json === undefined) batch.del(record);
      else batch.put(record, json);
      const own = json === undefined ? undefined : crc32(json);
      checksums.push([record, own]);
      const before = this.checksums.get(record);
      checksum = (checksum + (own ?? 0) - (before ?? 0)) >>> 0;
      const added = Number(own !== undefined) - Number(before !== undefined);
      if (added !== 0) keyChecksum = (keyChecksum + added * crc32(record)) >>> 0;
    }
    const summary = { revision, checksum, keyChecksum };
    await batch.put(SUMMARY_KEY, JSON.stringify(summary)).write({ sync: true });
    this.summary = summary;
    for (const [record, own] of checksums) {
      if (own === undefined) this.checksums.delete(record);
      else this.checksums.set(record, own);
    }
  }

  /** By itself, LevelDB frees a deleted record only when nearby keys are written, and generated names never return. */
  private compactAfter(deletions: number): void {
    this.deletionsSinceCompaction += deletions;
    if (this.deletionsSinceCompaction < Math.max(this.checksums.size / 2, FEWEST_DELETIONS_TO_COMPACT)) return;
    this.deletionsSinceCompaction = 0;
    // It runs beside the writes, and closing waits for it. If the disk fails it, the next write says so.
    this.level.compactRange("", "\u{10ffff}").catch(() => {});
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

/** Keys are compared as bytes, which is how they were stored. */
function areFiledByName(collections: Contents["collections"]): boolean {
  for (const objects of collections.values()) {
    for (const [key, object] of objects) {
      const own = keyOf(object);
      if (key !== own && !`/${key}`.endsWith(Buffer.from(`/${own}`).toString())) return false;
    }
  }
  return true;
}

function recordOf({ collection, key }: Revision): string {
  return `${collection}/${key}`;
}
