import { existsSync } from "node:fs";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Daemon } from "../../linux/daemon.js";
import { deviceBytes, unmount } from "../../linux/mounts.js";
import { run } from "../../linux/programs.js";
import { imageArguments, type Mapper, type Mapping } from "./mapper.js";

export const QEMU = "qemu-storage-daemon";
const DETACH_TIMEOUT_MS = 10_000;

/** A value in one of QEMU's comma-separated options. */
const quoted = (value: string): string => value.replaceAll(",", ",,");

async function sendQmp(socketPath: string, command: object): Promise<void> {
  const socket = connect(socketPath).setTimeout(60_000, () => socket.destroy(new Error("QEMU does not answer")));
  socket.write(`${JSON.stringify({ execute: "qmp_capabilities" })}\n${JSON.stringify({ ...command, id: "ours" })}\n`);
  try {
    for await (const line of createInterface({ input: socket })) {
      const reply: { id?: string; error?: { desc: string } } = JSON.parse(line);
      if (reply.error) throw new Error(`QEMU refused: ${reply.error.desc}`);
      if (reply.id === "ours") return;
    }
    throw new Error("QEMU hung up");
  } finally {
    socket.destroy();
  }
}

/** Maps in user space: qemu-storage-daemon shows the image as a file, and a loop device shows that file. */
export class QemuMapper implements Mapper {
  private readonly daemon: Daemon;
  private readonly file: string;
  private readonly monitor: string;

  constructor(
    private readonly mapping: Mapping,
    private readonly folder: string,
    private readonly confPath: string,
  ) {
    this.daemon = new Daemon(QEMU, folder);
    this.file = join(folder, "disk");
    this.monitor = join(folder, "qmp");
  }

  async map(nodeCgroups: string | undefined): Promise<string> {
    const { pool, namespace, image, user, readonly } = this.mapping;
    const pidFile = join(this.folder, "pid");
    await rm(pidFile, { force: true });
    await writeFile(this.file, "", { mode: 0o600 });
    const source = { driver: "rbd", pool, namespace: namespace || undefined, image, user, conf: this.confPath };
    const behaviour = { "node-name": "disk", "read-only": readonly, cache: { direct: true }, discard: "unmap" };
    const exported = { type: "fuse", id: "file", "node-name": "disk", mountpoint: this.file, writable: !readonly };
    const args = [
      `--blockdev=${JSON.stringify({ ...source, ...behaviour })}`,
      `--export=${JSON.stringify({ ...exported, "allow-other": "off" })}`,
      `--chardev=socket,id=qmp,server=on,wait=off,path=${quoted(this.monitor)}`,
      "--monitor=chardev=qmp",
      `--pidfile=${pidFile}`,
    ];
    await this.daemon.start(args, async () => existsSync(pidFile), { nodeCgroups });
    // Direct I/O keeps a second page cache from hiding what other nodes write to a shared block volume.
    const options = ["--find", "--show", "--direct-io=on", "--sector-size=512", ...(readonly ? ["--read-only"] : [])];
    return (await run("losetup", [...options, this.file])).trim();
  }

  async device(): Promise<string | undefined> {
    return (await this.daemon.isRunning()) ? (await this.loopDevices())[0] : undefined;
  }

  /** Detaching a busy loop device only marks it, and the kernel frees it when its last user goes. */
  async tieToMount(device: string): Promise<void> {
    await run("losetup", ["--detach", device]);
  }

  async refreshSize(device: string): Promise<void> {
    // QEMU learns a size only by setting it, and would cut the image short if told less. So ask Ceph, not the caller.
    const { size } = JSON.parse(
      await run("rbd", ["info", "--format=json", ...imageArguments(this.mapping, this.confPath)]),
    );
    if (BigInt(size) <= (await deviceBytes(device))) return;
    await sendQmp(this.monitor, { execute: "block_resize", arguments: { "node-name": "disk", size } });
    // FUSE remembers the old size for a moment.
    await run("stat", ["--cached=never", "--format=%s", this.file]);
    await run("losetup", ["--set-capacity", device]);
  }

  async unmap(): Promise<void> {
    for (const device of await this.loopDevices()) {
      await run("losetup", ["--detach", device]).catch(async (error) => {
        if ((await this.loopDevices()).includes(device)) throw error;
      });
    }
    for (const deadlineMs = Date.now() + DETACH_TIMEOUT_MS; (await this.loopDevices()).length > 0; await sleep(100)) {
      if (Date.now() > deadlineMs)
        throw new Error(`${(await this.loopDevices()).join(", ")} is still in use on this node`);
    }
    await this.daemon.stop();
    await unmount(this.file);
  }

  /** Asks sysfs, since losetup would touch the backing file of every loop device, stuck ones included. */
  private async loopDevices(): Promise<string[]> {
    const names = (await readdir("/sys/block")).filter((name) => name.startsWith("loop"));
    const files = await Promise.all(
      names.map((name) => readFile(`/sys/block/${name}/loop/backing_file`, "utf8").catch(() => "")),
    );
    return names.filter((_, index) => files[index] === `${this.file}\n`).map((name) => `/dev/${name}`);
  }
}
