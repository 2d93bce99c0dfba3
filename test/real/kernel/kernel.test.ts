import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectDriver } from "../../../src/csi/client.js";
import { Nodes } from "../../../src/kube/kinds.js";
import { channelTo, clientKeys, create, eventually, KINDS, nameInCeph, reportedClients, TAINT } from "../lab.js";
import { bootGuest, capability, labNode } from "./nodes.js";

const MIB = 1n << 20n;
const other = labNode("node-1");

async function volumeOf(kind, name, fields = {}) {
  const driver = await connectDriver(channelTo(kind));
  const request = { name, requiredBytes: 64n * MIB, capabilities: [capability], parameters: {}, ...fields };
  return { kind, name, driver, ...(await driver.createVolume(request)) };
}

/** Cuts a guest off from Ceph while it writes, lets another node write, and mends the link. */
async function splitBrain(guest, kind, isFenced) {
  const volume = await volumeOf(kind, `${kind}-${isFenced ? "fenced" : "unfenced"}`);
  const path = await guest.stage(volume);
  const write = (node, who) =>
    node.shell(`touch ${told(who, "acknowledged")} ${told(who, "failed")}
      (for n in $(seq 100000); do [ ! -e ${told(who, "stop")} ] || break
        echo ${who} $n | dd conv=fsync status=none >>${path}/records && what=acknowledged || what=failed
        echo ${who} $n >>${told(who, "$what")}; sleep 0.1
      done; touch ${told(who, "stopped")}) </dev/null >/dev/null 2>&1 &`);
  const told = (who, what) => `/run/${volume.name}.${who}.${what}`;
  const lines = async (node, ...paths) => (await node.shell(`cat ${paths.join(" ")}`)).split("\n").filter(Boolean);
  const more = async (node, ...paths) => {
    const count = (await lines(node, ...paths)).length;
    await eventually(async () => expect((await lines(node, ...paths)).length).toBeGreaterThan(count + 10));
  };
  await write(guest, "old");
  await more(guest, told("old", "acknowledged"));
  await guest.setLink(false);
  if (isFenced) {
    await create(Nodes, guest.name, { spec: { taints: [{ key: TAINT, effect: "NoExecute" }] } });
    await volume.driver.controllerUnpublishVolume({ volumeId: volume.volumeId, nodeId: guest.name });
  }
  await other.stage(volume);
  await write(other, "new");
  // With no fence, CephFS makes the new writer wait for the old one's session to go stale.
  await more(other, told("new", "acknowledged"));
  await guest.setLink(true);
  await more(guest, told("old", "acknowledged"), told("old", "failed"));
  await more(other, told("new", "acknowledged"));
  for (const [node, who] of [
    [other, "new"],
    [guest, "old"],
  ])
    await node.shell(`touch ${told(who, "stop")}; until [ -e ${told(who, "stopped")} ]; do sleep 0.2; done`);
  const acknowledged = [
    ...(await lines(guest, told("old", "acknowledged"))),
    ...(await lines(other, told("new", "acknowledged"))),
  ];
  await other.unstage(volume);
  if (!isFenced) await guest.unstage(volume);
  await other.stage(volume);
  const records = await lines(other, `${path}/records`);
  await other.unstage(volume);
  const outcome = {
    lost: acknowledged.filter((record) => !records.includes(record)).length,
    late: records
      .slice(records.findIndex((record) => record.startsWith("new ")))
      .filter((record) => record.startsWith("old ")).length,
    failed: (await lines(guest, told("old", "failed"))).length,
  };
  console.log(volume.name, JSON.stringify({ acknowledged: acknowledged.length, ...outcome }));
  return outcome;
}

describe.each(KINDS)("%s", (kind) => {
  let guest: Awaited<ReturnType<typeof bootGuest>>;
  beforeAll(async () => {
    guest = await bootGuest();
  });
  afterAll(() => guest?.powerOff());

  test("mounts through the kernel, grows while mounted, and restores a snapshot", async () => {
    const volume = await volumeOf(kind, `${kind}-plain`, {
      parameters: { [kind === "rbd" ? "mapOptions" : "kernelMountOptions"]: "ms_mode=secure" },
    });
    const { driver, volumeId } = volume;
    const path = await guest.stage(volume);
    expect(await guest.shell(`findmnt -no SOURCE,FSTYPE ${path}`)).toMatch(
      kind === "rbd" ? /^\/dev\/rbd\d+ ext4$/ : / ceph$/,
    );
    expect(await guest.shell("cat /proc/mounts /sys/bus/rbd/devices/*/config_info || true")).toContain(
      "ms_mode=secure",
    );
    const keys = Object.entries(await clientKeys(kind, nameInCeph(volumeId)));
    expect(keys.filter(([key]) => key.includes("confirmed")).map(([, address]) => address)).toEqual(
      await reportedClients(kind, nameInCeph(volumeId)),
    );
    await guest.shell(`echo kept >${path}/file; sync -f ${path}`);

    await driver.controllerExpandVolume({ volumeId, requiredBytes: 256n * MIB });
    await eventually(() => guest.grow(volume, 256n * MIB));
    await eventually(() =>
      guest.shell(`dd if=/dev/zero of=${path}/large bs=1M count=80 conv=fsync; rm ${path}/large; sync -f ${path}`),
    );
    expect(Number(await guest.shell(`df -m --output=size ${path} | tail -1`))).toBeGreaterThan(200);

    const { snapshotId } = await driver.createSnapshot({ name: volume.name, sourceVolumeId: volumeId, parameters: {} });
    await guest.shell(`echo changed >${path}/file; sync -f ${path}`);
    const copy = await eventually(() =>
      volumeOf(kind, `${kind}-copy`, { source: { snapshotId }, requiredBytes: 256n * MIB }),
    );
    expect(await guest.shell(`cat ${await guest.stage(copy)}/file`)).toBe("kept");
    for (const each of [volume, copy]) await guest.unstage(each);
    expect(await guest.shell("cat /proc/mounts; ls /dev")).not.toMatch(/staged|rbd\d/);
  });

  test("with no fence, a node that comes back does damage", async () => {
    const { lost, late } = await splitBrain(guest, kind, false);
    expect(lost + late).toBeGreaterThan(0);
  });

  test("with a fence, it does none", async () => {
    const { lost, late, failed } = await splitBrain(guest, kind, true);
    expect({ lost, late }).toEqual({ lost: 0, late: 0 });
    expect(failed).toBeGreaterThan(0);
  });
});
