import { UserError } from "../../kube/errors.js";
import type { Pod } from "../../kube/objects.js";
import { type Copier, type CopyJob, DEVICES } from "./copier.js";
import { progressOf } from "./progress.js";
import { type Exec, rsync, runScript } from "./shell.js";

/** Only blocks that differ are written, so zeros stay unallocated. */
const FLAGS = [
  "--copy-devices",
  "--write-devices",
  "--inplace",
  "--no-whole-file",
  "--ignore-times",
  "--info=progress2",
];
/** On the embedded cluster a device is a file, which rsync cuts to the length of its source. */
const SIZE = `if [ -b "$1" ]; then blockdev --getsize64 "$1"; else stat -c %s "$1"; fi`;
const STORE = `[ -b "$1" ] || truncate -s "$2" "$1"; sync "$1"`;
const CHECKSUM = `{ head -c "$2" "$1" || echo "$1"; } | sha256sum`;

/** A device does not say which of its blocks have changed, so the last pass reads them all. */
export class BlockCopier implements Copier {
  private used = 0;
  private room = 0;

  constructor(
    private readonly exec: Exec,
    private readonly job: CopyJob,
  ) {}

  async usedBytes(): Promise<number> {
    this.used = Number(await this.run(this.job.from, SIZE, DEVICES.from));
    return this.used;
  }

  async roomBytes(): Promise<number> {
    this.room = Number(await this.run(this.job.to, SIZE, DEVICES.to));
    return this.room;
  }

  async copyWhileRunning(): Promise<void> {
    await this.pass(true);
  }

  async finish(): Promise<number> {
    const { from, to } = this.job;
    // It may have grown since it was measured.
    if ((await this.usedBytes()) > this.room) throw new UserError("the old device is now larger than the new one");
    await this.pass(false);
    const [old, fresh] = await Promise.all([
      this.run(from, CHECKSUM, DEVICES.from, this.used),
      this.run(to, CHECKSUM, DEVICES.to, this.used),
    ]);
    if (old !== fresh || !/^[0-9a-f]{64} /.test(old))
      throw new UserError("the new device's checksum differs from the old one's");
    return this.used;
  }

  private async pass(isLive: boolean): Promise<void> {
    const { exec, job } = this;
    const onProgress = progressOf(this.used, job.say);
    await rsync(exec, job, { words: [...FLAGS, DEVICES.from], destination: DEVICES.to, isLive, onProgress });
    await this.run(job.to, STORE, DEVICES.to, this.room);
  }

  private async run(pod: Pod, script: string, ...words: (string | number)[]): Promise<string> {
    return String(await runScript(this.exec, pod, script, words.map(String)));
  }
}
