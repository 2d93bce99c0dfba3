import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { DirectoryDisks } from "../drivers/local/directory-disks.js";
import { LocalDriver } from "../drivers/local/local-driver.js";
import { systemClock } from "../kube/clock.js";
import { silentLog } from "../kube/log.js";
import { Channel } from "./channel.js";
import { canFence, connectDriver } from "./client.js";
import { pluginServices } from "./plugin-services.js";
import { serve } from "./server.js";

const capabilities = [{ accessType: "mount", accessMode: "SINGLE_NODE_WRITER" } as const];
const request = { name: "a", requiredBytes: 2n ** 40n + 1n, capabilities, parameters: {} };

async function served(log = silentLog) {
  const folder = mkdtempSync(join(tmpdir(), "csi-"));
  const socket = join(folder, "csi.sock");
  const local = new LocalDriver(new DirectoryDisks(folder, { durable: false }), systemClock);
  const services = pluginServices({
    name: local.name,
    version: "1",
    capabilities: local.capabilities,
    controller: local,
  });
  const listener = await serve(`unix://${socket}`, services, log);
  const channel = new Channel(socket, 60_000);
  onTestFinished(async () => {
    channel.close();
    await listener.close();
    rmSync(folder, { recursive: true });
  });
  return { folder, socket, local, channel, driver: await connectDriver(channel) };
}

test("a driver is the same through the socket as it is in process", async () => {
  const { driver, local, channel } = await served();
  expect(driver.name).toBe(local.name);
  expect([...driver.capabilities]).toEqual(expect.arrayContaining([...local.capabilities]));
  const placed = { ...request, preferredTopology: [{ zone: "b" }] };
  expect(await driver.createVolume(placed)).toMatchObject(await local.createVolume(placed));
  const snapshot = await driver.createSnapshot({ name: "s", sourceVolumeId: "a", parameters: {} });
  expect(await local.listSnapshots({})).toEqual([snapshot]);
  expect(await driver.listSnapshots({})).toEqual([snapshot]);
  await expect(driver.createVolume({ ...request, name: "b", source: { snapshotId: "none" } })).rejects.toMatchObject({
    code: "NotFound",
  });
  await expect(driver.createVolume({ ...request, capabilities: [] })).rejects.toMatchObject({
    code: "InvalidArgument",
  });
  expect(await canFence(channel)).toBe(false);
});

test("a second call about the same volume is aborted while the first runs", async () => {
  const { driver, local } = await served();
  let finish = () => {};
  const started = new Promise<void>((resolve) => {
    local.deleteVolume = () =>
      new Promise((done) => {
        finish = done;
        resolve();
      });
  });
  const first = driver.deleteVolume({ volumeId: "a" });
  await started;
  await expect(driver.deleteVolume({ volumeId: "a" })).rejects.toMatchObject({ code: "Aborted" });
  finish();
  await first;
});

test("secrets are not logged", async () => {
  const lines: unknown[] = [];
  const keep = (...line: unknown[]) => void lines.push(line);
  const { driver } = await served({ debug: keep, info: keep, warn: keep, error: keep });
  await driver.createVolume({ ...request, secrets: { userKey: "hunter2" } });
  expect(JSON.stringify(lines)).toContain("CreateVolume");
  expect(JSON.stringify(lines)).not.toContain("hunter2");
});

test("neither a live socket nor a file is replaced", async () => {
  const { socket, folder } = await served();
  await expect(serve(socket, {}, silentLog)).rejects.toThrow("another process is listening");
  const file = join(folder, "notes");
  writeFileSync(file, "kept");
  await expect(serve(file, {}, silentLog)).rejects.toThrow("other than a socket");
  expect(readFileSync(file, "utf8")).toBe("kept");
});
