import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { connectDriver } from "../../../src/csi/client.js";
import { capability, labNode } from "../kernel/nodes.js";
import { channelTo, eventually, json, KINDS, LAB, nameInCeph, sh } from "../lab.js";

const node = labNode("node-3");

async function volumeOf(kind, name, parameters = {}) {
  const driver = await connectDriver(channelTo(kind));
  const made = await driver.createVolume({ name, requiredBytes: 32n << 20n, capabilities: [capability], parameters });
  return { kind, name, driver, ...made };
}

describe.each(KINDS)("%s", (kind) => {
  const parameter = kind === "rbd" ? "mapOptions" : "kernelMountOptions";
  const mounter = kind === "rbd" ? "qemu" : "fuse";

  test.each([
    ["crc", true],
    ["secure", false],
  ])("with ms_mode=%s, that a userspace client's data can be read on the wire is %s", async (mode, isReadable) => {
    const volume = await volumeOf(kind, `${kind}-${mode}`, { mounter, [parameter]: `ms_mode=${mode}` });
    const capture = join(LAB, `${volume.name}.pcap`);
    const tcpdump = spawn("tcpdump", ["-i", "node-3-storage", "-Z", "root", "--immediate-mode", "-U", "-w", capture]);
    await once(tcpdump.stderr, "data");
    await node.shell(`echo a-secret-record | dd of=${await node.stage(volume)}/file conv=fsync`);
    await node.unstage(volume);
    await sleep(500);
    tcpdump.kill();
    await once(tcpdump, "exit");
    expect(readFileSync(capture).includes("a-secret-record")).toBe(isReadable);
    await eventually(() => volume.driver.deleteVolume({ volumeId: volume.volumeId }));
  });

  test("what cannot be honoured is refused by name", async ({ onTestFinished }) => {
    await expect(volumeOf(kind, "refused", { mounter, [parameter]: "lock_on_read" })).rejects.toThrow("lock_on_read");
    await expect(volumeOf(kind, "refused", { baseReadIops: "100" })).rejects.toThrow("baseReadIops");
    const volume = await volumeOf(kind, `${kind}-before`);
    const path = join(LAB, "config.json");
    const config = readFileSync(path, "utf8");
    onTestFinished(() => writeFileSync(path, config));
    writeFileSync(path, config.replaceAll('"defaultParameters"', '"netNamespaceFilePath": "/run/netns/x", $&'));
    await expect(volumeOf(kind, "refused")).rejects.toThrow("netNamespaceFilePath");
    await expect(node.stage(volume)).rejects.toThrow("netNamespaceFilePath");
    await volume.driver.deleteVolume({ volumeId: volume.volumeId });
  });
});

test("an image's copies are flattened before it has more snapshots than the kernel maps", async () => {
  const { driver, volumeId } = await volumeOf("rbd", "many-snapshots");
  const image = nameInCeph(volumeId);
  await sh("rbd", "bench", "--io-type=write", "--io-total=64K", image);
  const take = (name) => driver.createSnapshot({ name, sourceVolumeId: volumeId, parameters: {} });
  const count = async () => (await json("rbd", "info", image)).snapshot_count;
  const digest = (spec) => sh("sh", "-c", 'rbd export "$0" - | sha256sum', spec);
  const { snapshotId } = await take("oldest");
  const fill = `import rados, rbd, sys
with rados.Rados(conffile="") as cluster, cluster.open_ioctx("rbd") as pool, rbd.Image(pool, sys.argv[1]) as image:
  for number in range(499): image.create_snap(f"other-{number}")`;
  await sh("/usr/bin/python3", "-c", fill, image);
  await expect(take("next")).rejects.toMatchObject({ code: "Aborted" });
  await eventually(async () => expect(await count()).toBe(499));
  await take("next");
  expect(await count()).toBe(500);
  expect(await digest(`${nameInCeph(snapshotId)}@snapshot`)).toBe(await digest(image));
});
