import {
  chmod,
  link,
  lstat,
  mkdir,
  open,
  readdir,
  readFile,
  readlink,
  stat,
  symlink,
  writeFile,
} from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../test/support/processes.js";
import { systemClock } from "../../kube/clock.js";
import { Ledger } from "../ledger/ledger.js";
import { DirectoryDisks } from "./directory-disks.js";
import { LocalDriver } from "./local-driver.js";

const MIB = 1n << 20n;
const ask = (name, extra = {}, accessType = "mount") => ({
  name,
  requiredBytes: MIB,
  parameters: {},
  capabilities: [{ accessType, accessMode: "SINGLE_NODE_WRITER" }],
  ...extra,
});

describe.for([
  ["folders", async () => new DirectoryDisks(await scratchFolder())],
  ["a ledger", async () => new Ledger()],
])("on %s", ([, makeDisks]) => {
  test("a repeated call gives the same answer, and a different request under the same name is refused", async () => {
    const driver = new LocalDriver(await makeDisks(), systemClock);
    const [first, second] = await Promise.all([driver.createVolume(ask("a")), driver.createVolume(ask("a"))]);
    expect(second).toEqual(first);
    await expect(driver.createVolume(ask("a", { requiredBytes: 2n * MIB }))).rejects.toMatchObject({
      code: "AlreadyExists",
    });
    await driver.deleteVolume({ volumeId: "a" });
    await driver.deleteVolume({ volumeId: "a" });
    await expect(driver.controllerPublishVolume({ volumeId: "a" })).rejects.toMatchObject({ code: "NotFound" });
  });

  test("a snapshot outlives its volume, and restores only into enough room", async () => {
    const driver = new LocalDriver(await makeDisks(), systemClock);
    await driver.createVolume(ask("a", { requiredBytes: 2n * MIB }));
    await driver.createSnapshot({ name: "s", sourceVolumeId: "a" });
    await driver.deleteVolume({ volumeId: "a" });
    expect(await driver.listSnapshots({ sourceVolumeId: "a" })).toMatchObject([
      { snapshotId: "s", sizeBytes: 2n * MIB },
    ]);
    const source = { snapshotId: "s" };
    await expect(driver.createVolume(ask("b", { source }))).rejects.toMatchObject({ code: "OutOfRange" });
    expect(await driver.createVolume(ask("b", { source, requiredBytes: 3n * MIB }))).toMatchObject({
      capacityBytes: 3n * MIB,
    });
  });

  test("a volume never shrinks", async () => {
    const driver = new LocalDriver(await makeDisks(), systemClock);
    await driver.createVolume(ask("a", { requiredBytes: 2n * MIB }));
    expect(await driver.controllerExpandVolume({ volumeId: "a", requiredBytes: MIB })).toMatchObject({
      capacityBytes: 2n * MIB,
    });
  });
});

test("a copy keeps modes, links and holes", async () => {
  const disks = new DirectoryDisks(await scratchFolder());
  const driver = new LocalDriver(disks, systemClock);
  await driver.createVolume(ask("a"));
  const original = disks.contentPath("a");
  await mkdir(join(original, "sealed"));
  await writeFile(join(original, "sealed/key"), "k", { mode: 0o400 });
  await chmod(join(original, "sealed"), 0o500);
  await link(join(original, "sealed/key"), join(original, "twin"));
  await symlink("/etc/passwd", join(original, "outside"));
  const sparse = await open(join(original, "sparse"), "w");
  await sparse.write("end", 64 << 20);
  await sparse.close();

  await driver.createVolume(ask("b", { source: { volumeId: "a" } }));
  await driver.deleteVolume({ volumeId: "a" });
  const copy = disks.contentPath("b");
  expect((await stat(join(copy, "sealed"))).mode & 0o777).toBe(0o500);
  expect(await lstat(join(copy, "twin"))).toMatchObject({ nlink: 2, mode: 0o100400 });
  expect(await readlink(join(copy, "outside"))).toBe("/etc/passwd");
  expect((await stat(join(copy, "sparse"))).blocks).toBeLessThan(1000);
});

test("a block volume is a sparse file of its size, and grows in one step", async () => {
  const disks = new DirectoryDisks(await scratchFolder());
  const driver = new LocalDriver(disks, systemClock);
  await driver.createVolume(ask("a", { requiredBytes: 1024n * MIB }, "block"));
  expect(await driver.controllerExpandVolume({ volumeId: "a", requiredBytes: 2048n * MIB })).toMatchObject({
    nodeExpansionRequired: false,
  });
  expect(await stat(disks.contentPath("a"))).toMatchObject({ size: 2 ** 31, blocks: 0 });
});

test("a copy that fails leaves nothing, and what a crash left is swept away", async () => {
  const root = await scratchFolder();
  const disks = new DirectoryDisks(root);
  const disk = {
    id: "b",
    accessType: "mount",
    capacityBytes: MIB,
    usableBytes: MIB,
    createdAtMs: 0,
    sourceId: "absent",
  };
  await expect(disks.add("volumes", disk, "volumes")).rejects.toThrow();
  await mkdir(join(root, "scratch/half-done/data"), { recursive: true });
  expect(await disks.list("volumes")).toEqual([]);
  await disks.sweep();
  expect(await readdir(root)).toEqual([]);
});

test.for(["../../precious", "/precious", "..", ".", "a/../../../precious"])(
  "the handle %s reaches nothing outside",
  async (volumeId) => {
    const outer = await scratchFolder();
    await writeFile(join(outer, "precious"), "kept");
    const disks = new DirectoryDisks(join(outer, "disks"));
    const driver = new LocalDriver(disks, systemClock);
    await driver.createVolume(ask(volumeId));
    expect(disks.contentPath(volumeId)).toMatch(new RegExp(`^${outer}/disks/volumes/_[0-9a-f]{64}/data$`));
    await driver.deleteVolume({ volumeId });
    expect(await readFile(join(outer, "precious"), "utf8")).toBe("kept");
  },
);
