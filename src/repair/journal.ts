import { createHash } from "node:crypto";
import { mkdir, readFile, rename } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { replaceFile } from "../files/durable.js";
import { hasCode, messageOf, UserError } from "../kube/errors.js";
import type { KubeObject } from "../kube/objects.js";
import type { Plan } from "./steps.js";

const FORMAT = 1;

export interface Progress {
  /** The command's own flags, which a run that resumes must repeat or leave out. */
  options: object;
  plan: Plan;
  /** The step that is under way. All before it are done. */
  next: number;
  /** Each object as it was just before it was removed. */
  removed: KubeObject[];
}

/** A position outside the steps would pass for a finished repair. */
function isProgress({ plan, next = -1, removed }: Partial<Progress>): boolean {
  const lists = [plan?.steps, plan?.downtime, plan?.notes, plan?.volumes, plan?.destroys, removed];
  return lists.every(Array.isArray) && Number.isInteger(next) && plan?.steps[next] !== undefined;
}

export function defaultJournalFolder(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "stowage", "repairs");
}

/** The record of one repair of one object in one cluster. It is private, since a pod's spec can hold secrets. */
export class Journal {
  readonly path: string;

  constructor(folder: string, repair: string, identity: string[]) {
    const digest = createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 16);
    this.path = join(folder, `${repair}-${digest}.json`);
  }

  /** The unfinished run, if there is one. */
  async read(): Promise<Progress | undefined> {
    try {
      const { format, ...progress } = JSON.parse(await readFile(this.path, "utf8"));
      if (format !== FORMAT || !isProgress(progress)) throw new Error("it is damaged, or of a newer Stowage");
      return progress;
    } catch (error) {
      if (hasCode(error, "ENOENT")) return undefined;
      // The parser's message can quote the file.
      const why = error instanceof SyntaxError ? "it is damaged: it is not JSON" : messageOf(error);
      throw new UserError(`the journal ${this.path} cannot be read: ${why}`);
    }
  }

  async write(progress: Progress): Promise<void> {
    try {
      await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
      await replaceFile(this.path, JSON.stringify({ format: FORMAT, ...progress }, null, 1));
    } catch (error) {
      throw new UserError(`the journal cannot be written (${messageOf(error)}); choose a folder with --journal`);
    }
  }

  /** Keeps the record under a name that no run will take up again, and gives that. */
  async close(ending: "done" | "abandoned"): Promise<string> {
    const path = this.path.replace(/json$/, `${Date.now()}.${ending}.json`);
    await rename(this.path, path);
    return path;
  }
}
