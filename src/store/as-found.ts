import { copyFile, link, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "../kube/errors.js";

const PREFIX = "as-found-";
const DATA_FILE = /^(CURRENT|MANIFEST-\d+|\d+\.(log|ldb|sst))$/;

/**
 * LevelDB's files as they were before it opened them. Opening deletes every log, and every table that the
 * manifest does not name, so it would finish off a damaged store. It changes no file in place, so links will do.
 */
export class FilesAsFound {
  private constructor(
    private readonly directory: string,
    private readonly folder: string,
    private readonly names: string[],
  ) {}

  static async of(directory: string, files: string[]): Promise<FilesAsFound> {
    const names = files.filter((name) => DATA_FILE.test(name));
    const asFound = new FilesAsFound(directory, await mkdtemp(join(directory, PREFIX)), names);
    const results = await Promise.allSettled(names.map((name) => asFound.keep(name)));
    // A file can go only if another process has the store, and then opening it fails.
    const failure = results.find((result) => result.status === "rejected" && !hasCode(result.reason, "ENOENT"));
    if (failure?.status !== "rejected") return asFound;
    await asFound.discard();
    throw failure.reason;
  }

  /** Undoes an opening. The store must be closed. */
  async putBack(): Promise<void> {
    const made = (await readdir(this.directory)).filter((name) => DATA_FILE.test(name) && !this.names.includes(name));
    // CURRENT goes last, so that it never names a file which is not there.
    const inOrder = this.names.toSorted((a, b) => Number(a === "CURRENT") - Number(b === "CURRENT"));
    for (const name of inOrder) await rename(join(this.folder, name), join(this.directory, name));
    for (const name of made) await rm(join(this.directory, name));
    await this.discard();
  }

  discard(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  /** For a store that has proved whole: also removes what earlier openings left when they were killed. */
  async discardAll(files: string[]): Promise<void> {
    const earlier = files.filter((name) => name.startsWith(PREFIX)).map((name) => join(this.directory, name));
    await Promise.all([this.folder, ...earlier].map((folder) => rm(folder, { recursive: true, force: true })));
  }

  private keep(name: string): Promise<void> {
    const [from, to] = [join(this.directory, name), join(this.folder, name)];
    // Some file systems have no hard links.
    return link(from, to).catch(() => copyFile(from, to));
  }
}
