import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../kube/errors.js";
import { BlockCopier } from "./block-copier.js";
import { type Copier, type CopyJob, FOLDERS, roughSize } from "./copier.js";
import type { Side } from "./pod.js";
import { progressOf, roughTime } from "./progress.js";
import { type Exec, rsync, runScript } from "./shell.js";

/*
 * Guarantees: when `finish` resolves, each file's checksum has been compared since the last change to it on either disk.
 * A file that was compared while the workload ran is not read again, unless its inode, size or times have changed.
 * Assumes: the file system changes a file's ctime when it is written. Unlike mtime, no program can set that back.
 */

/** SELinux labels belong to the mount, and `system.*` holds the ACLs, which -A copies. */
const KEEPING = [
  "-aHAXS",
  "--super",
  "--numeric-ids",
  "--inplace",
  "--filter=-x system.*",
  "--filter=-x security.selinux",
];
/** Some file systems keep whole seconds, so a write within one of a listing may leave the ctime as it was. */
const TICK_MS = 1050;
/** After a round that took this long, enough may have changed to make another worth while. */
const LONG_ROUND_MS = 60_000;
const MOST_ROUNDS = 4;

const { work } = FOLDERS;
/**
 * Lists the files of /$1, and prints those that have changed since the last listing. No path has "//", so a line without it
 * is part of a name with a line break. Then it prints "/", which stands for every file. With $2, a failure is an error.
 */
const CHANGES = `cd "/$1"
find . -type f -exec stat -c '//%b %i %h %s %Y %z %n' {} + >${work}/$1.listed || [ -z "$2" ]
cd ${work}
cut -d' ' -f2- $1.listed >$1.new; touch $1.old
sort $1.old $1.old $1.new | uniq -u >$1.changed; mv $1.new $1.old
if grep -qv '^//' $1.listed; then echo /; else cut -d' ' -f8- $1.changed; fi`;
const TOTALS = `awk '/^\\/\\// && ($3 == 1 || !seen[$2]++) { blocks += substr($1, 3); bytes += $4; files++ }
  END { printf "%.0f %.0f %.0f", blocks * 512, bytes, files }' ${work}/from.listed`;
/** Opening a file has NFS ask the server for its attributes. */
const REFRESH = `find ${FOLDERS.from} -type f -exec head -c 0 {} + >/dev/null`;
/** rsync writes in place, and would write through a hard link that the old disk no longer has. */
const UNLINK_ALL = `find ${FOLDERS.to} -type f -links +1 -exec rm -f {} +`;
const UNLINK = `cat >${work}/changed; cd ${FOLDERS.to}
awk '$2 > 1' ${work}/to.old | cut -d' ' -f8- | awk 'NR == FNR { changed[$0]; next } $0 in changed' ${work}/changed - |
  tr '\\n' '\\0' | xargs -0 rm -f`;
const EVERY_FILE = "every file";

type Changes = Buffer | typeof EVERY_FILE;

class FileCopier implements Copier {
  private apparentBytes = 0;
  private listedAtMs = 0;

  constructor(
    private readonly exec: Exec,
    private readonly job: CopyJob,
  ) {}

  async usedBytes(): Promise<number> {
    const totals = await this.run("from", `{ ${CHANGES}; } >/dev/null; ${TOTALS}`, ["from"]);
    const [used = 0, apparent = 0, files] = String(totals).split(" ").map(Number);
    this.apparentBytes = apparent;
    this.listedAtMs = Date.now();
    this.job.say(`${roughSize(used)} in ${files} ${files === 1 ? "file" : "files"}`);
    return used;
  }

  async roomBytes(): Promise<number> {
    return Number(await this.run("to", `df -Pk ${FOLDERS.to} | awk 'END { print $2 }'`)) * 1024;
  }

  async copyWhileRunning(): Promise<void> {
    let changes: Changes = EVERY_FILE;
    for (let round = 1; ; round++) {
      const startedMs = Date.now();
      await this.copy(changes, true, round === 1 ? progressOf(this.apparentBytes, this.job.say) : undefined);
      this.job.say(`Pass ${round} took ${roughTime(Date.now() - startedMs)}. Comparing checksums`);
      // A page that is mapped and dirty takes writes with no new ctime, until it has been written back.
      await Promise.all([this.run("to", `{ ${CHANGES}; } >/dev/null`, ["to"]), this.store("from")]);
      await sleep(this.listedAtMs + TICK_MS - Date.now());
      // What it mends here gets a new ctime, and so is compared again.
      await Promise.all([this.compare(changes, true), this.store("to")]);
      if (round === MOST_ROUNDS || Date.now() - startedMs < LONG_ROUND_MS) return;
      changes = await this.changes(true);
    }
  }

  async finish(): Promise<number> {
    if (this.job.isShared) await this.run("from", REFRESH);
    const changes = await this.changes(false);
    await this.copy(changes, false);
    // A change that left the size and the mtime alone is found, and copied, only here.
    const difference = (await this.compare(changes, false)) && (await this.compare(changes, false));
    if (difference) throw new UserError(`the copy differs from the old disk, even when written again: ${difference}`);
    const [totals] = await Promise.all([this.run("from", TOTALS), this.store("to")]);
    return Number.parseInt(String(totals), 10);
  }

  private async changes(isLive: boolean): Promise<Changes> {
    const sides: Side[] = ["from", "to"];
    const lists = await Promise.all(sides.map((side) => this.run(side, CHANGES, [side, isLive ? "" : "strict"])));
    this.listedAtMs = Date.now();
    return lists.some((list) => list.subarray(0, 1).toString() === "/") ? EVERY_FILE : Buffer.concat(lists);
  }

  private async copy(changes: Changes, isLive: boolean, onProgress?: (bytes: number) => void): Promise<void> {
    if (changes === EVERY_FILE) await this.run("to", UNLINK_ALL);
    else if (changes.length > 0) await this.run("to", UNLINK, [], changes);
    const words = [...KEEPING, "--delete", ...(onProgress ? ["--info=progress2"] : []), `${FOLDERS.from}/`];
    await rsync(this.exec, this.job, { words, destination: FOLDERS.to, isLive, onProgress });
  }

  /** Mends the files that differ, and gives the first. */
  private async compare(changes: Changes, isLive: boolean): Promise<string | undefined> {
    const flags = [...KEEPING, "--checksum", "--out-format=changed %i %n"];
    if (changes !== EVERY_FILE) {
      if (changes.length === 0) return undefined;
      // Those of the new disk that the old one lacks have just been deleted.
      const present = `cut -d' ' -f8- ${work}/from.old | awk 'NR == FNR { changed[$0]; next } $0 in changed' ${work}/changed -`;
      await this.run("from", `cat >${work}/changed; ${present} | tr '\\n' '\\0' >${work}/names`, [], changes);
      flags.push("--from0", `--files-from=${work}/names`);
    }
    return rsync(this.exec, this.job, { words: [...flags, `${FOLDERS.from}/`], destination: FOLDERS.to, isLive });
  }

  private store(side: Side): Promise<Buffer> {
    return this.run(side, `sync -f ${FOLDERS[side]}`);
  }

  private run(side: Side, script: string, words?: string[], input?: Buffer): Promise<Buffer> {
    return runScript(this.exec, this.job[side], script, words, input);
  }
}

export function copierOver(exec: Exec, job: CopyJob): Copier {
  return job.isBlock ? new BlockCopier(exec, job) : new FileCopier(exec, job);
}
