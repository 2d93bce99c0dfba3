import { createHash } from "node:crypto";
import { posix } from "node:path";
import { UserError } from "../../kube/errors.js";
import { decoderFor, unreadable } from "../../manifests/input.js";
import type { Files } from "../../tools/deploying/deployer.js";

export interface Entry {
  /** A submodule is an entry only where its files are not at hand. */
  type: "file" | "link" | "submodule";
  /** Git's ID, if git has one for exactly these bytes. */
  id?: string;
  /** For a link, where it points. */
  read(): Buffer;
}

const MOST_LINKS = 40;
const MOST_FILES = 200_000;

export function requireFew(count: number, folder: string): void {
  if (count > MOST_FILES) throw new UserError(`${folder} holds more than ${MOST_FILES} files`);
}

/** One revision's files, by name. Links are followed here and never on disk, so no path leads out of the repository. */
export class Tree implements Files {
  private readonly entries: Map<string, Entry>;
  private readonly folders = new Map<string, string[]>([[".", []]]);
  private readonly contents = new Map<string, Buffer>();

  constructor(entries: Iterable<[string, Entry]>) {
    this.entries = new Map(entries);
    for (const path of [...this.entries.keys()].sort()) {
      const steps = path.split("/");
      const above = steps.slice(1).map((_, index) => steps.slice(0, index + 1).join("/"));
      // Git never makes such a tree, but it stores one that someone else has made.
      if (steps.some((step) => ["", ".", "..", ".git"].includes(step)) || above.some((each) => this.entries.has(each)))
        throw new UserError(`the repository holds the path ${path}, which git would not check out`);
      for (const folder of [".", ...above]) if (!this.folders.get(folder)?.push(path)) this.folders.set(folder, [path]);
    }
  }

  resolve(path: string): string {
    const [done, due]: [string[], string[]] = [[], path.split("/")];
    for (let [step, links] = [due.shift(), 0]; step !== undefined; step = due.shift()) {
      if (step === "" || step === ".") continue;
      if (step === ".." && done.pop() === undefined) throw new UserError(`${path} leads out of the repository`);
      if (step === "..") continue;
      const here = [...done, step].join("/");
      if (this.entries.get(here)?.type !== "link") {
        done.push(step);
        continue;
      }
      const target = this.stored(here).toString();
      if (target.startsWith("/") || ++links > MOST_LINKS) throw new UserError(`${path} leads out of the repository`);
      due.unshift(...target.split("/"));
    }
    return done.join("/") || ".";
  }

  typeOf(path: string): "file" | "folder" | undefined {
    try {
      const real = this.resolve(path);
      return this.folders.has(real) ? "folder" : this.entries.get(real)?.type === "file" ? "file" : undefined;
    } catch (error) {
      if (error instanceof UserError) return undefined;
      throw error;
    }
  }

  under(folder: string): string[] {
    return this.entries.has(folder) ? [folder] : (this.folders.get(posix.normalize(folder)) ?? []);
  }

  bytes(path: string): Buffer {
    const real = this.resolve(path);
    if (this.entries.get(real)?.type === "submodule") throw new UserError(`the submodule ${real} is not checked out`);
    if (!this.entries.has(real)) throw new UserError(`the repository has no file ${path}`);
    return this.stored(real);
  }

  text(path: string): string {
    const bytes = this.bytes(path);
    try {
      return decoderFor(bytes).decode(bytes);
    } catch (error) {
      throw unreadable(error, path);
    }
  }

  entryAt(path: string): Entry["type"] | undefined {
    return this.entries.get(path)?.type;
  }

  /** A file's bytes, or a link's target. */
  stored(path: string): Buffer {
    const content = this.contents.get(path) ?? this.entries.get(path)?.read() ?? Buffer.alloc(0);
    this.contents.set(path, content);
    return content;
  }

  /** Equal for equal contents, in any tree. A folder has one for being there at all. */
  fingerprintOf(path: string): string {
    const entry = this.entries.get(path);
    if (!entry) return this.folders.has(path) ? "folder" : "nothing";
    if (entry.id?.length !== 40) {
      const bytes = entry.type === "submodule" ? Buffer.from(entry.id ?? "") : this.stored(path);
      entry.id = createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
    }
    return `${entry.type} ${entry.id}`;
  }
}

/** The paths that one tree reads and the other does not, or that differ. */
export function changedAmong(before: Tree, read: string[], after: Tree, reads: string[]): string[] {
  const [was, is] = [new Set(read), new Set(reads)];
  return [...new Set([...read, ...reads])].filter(
    (path) => !was.has(path) || !is.has(path) || before.fingerprintOf(path) !== after.fingerprintOf(path),
  );
}
