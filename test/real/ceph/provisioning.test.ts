import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { connectDriver } from "../../../src/csi/client.js";
import {
  Claims,
  type Kind,
  SnapshotClasses,
  SnapshotContents,
  Snapshots,
  StorageClasses,
  Volumes,
} from "../../../src/kube/kinds.js";
import {
  armCrashes,
  type CephKind,
  CRASH_VICTIMS,
  channelTo,
  cluster,
  create,
  eventually,
  json,
  KINDS,
  nameInCeph,
  nudge,
  sh,
  withSubvolume,
} from "../lab.js";

async function inCeph(kind: CephKind): Promise<string[]> {
  if (kind === "rbd")
    return [...(await json("rbd", "ls")), ...(await json("rbd", "trash", "ls", "--all")).map(() => "trash")].sort();
  return (await json("ceph", "fs", "subvolume", "ls", "shared", "csi")).map(({ name }) => name).sort();
}

async function fill(kind: CephKind, name: string) {
  if (kind === "rbd") await sh("rbd", "bench", "--io-type=write", "--io-total=64K", name);
  else await withSubvolume(name, (folder) => writeFileSync(join(folder, "file"), name));
}

function contentsOf(kind: CephKind, name: string) {
  if (kind === "rbd") return sh("sh", "-c", 'rbd export "$0" - | head -c 1048576 | sha256sum', name);
  return withSubvolume(name, (folder) => readFileSync(join(folder, "file"), "utf8"));
}

// Scenarios that ran earlier do not wait for their volumes to go.
beforeAll(() =>
  eventually(async () =>
    expect([...(await cluster.list(Volumes)), ...(await cluster.list(SnapshotContents))]).toEqual([]),
  ),
);

describe.each(CRASH_VICTIMS)("with the %s killed at each step", (victim) => {
  test.concurrent.each(KINDS)("%s: provisioning, copying and deleting leak nothing and lose nothing", async (kind) => {
    const id = `${kind}-${victim}`;
    const driver = `${kind}.csi.stowage`;
    const before = await inCeph(kind);
    await create(StorageClasses, id, { provisioner: driver });
    await create(SnapshotClasses, id, { driver, deletionPolicy: "Delete" });

    const volumes = async () => (await cluster.list(Volumes)).filter(({ spec }) => spec.storageClassName === id);
    const contents = async () =>
      (await cluster.list(SnapshotContents)).filter(({ spec }) => spec.volumeSnapshotClassName === id);
    const nudgeAll = (of: Kind, objects: { metadata: { name: string } }[]) =>
      Promise.all(objects.map(({ metadata }) => nudge(kind, of, metadata.name)));
    async function claim(name: string, storage: string, dataSource?: object) {
      const key = `default/${id}-${name}`;
      await create(Claims, `${id}-${name}`, {
        spec: {
          storageClassName: id,
          accessModes: ["ReadWriteOnce"],
          resources: { requests: { storage } },
          dataSource,
        },
      });
      return eventually(async () => {
        await nudge(kind, Claims, key);
        const { spec, status } = (await cluster.get(Claims, key)) ?? {};
        expect(status).toMatchObject({ phase: "Bound", capacity: { storage } });
        return nameInCeph((await cluster.get(Volumes, spec?.volumeName ?? ""))?.spec.csi?.volumeHandle);
      });
    }

    const disarm = armCrashes(kind, victim);
    const source = await claim("source", "1Mi");
    await fill(kind, source);
    const data = await contentsOf(kind, source);
    await create(Snapshots, id, {
      spec: { volumeSnapshotClassName: id, source: { persistentVolumeClaimName: `${id}-source` } },
    });
    const snapshot = await eventually(async () => {
      const all = await contents();
      await nudgeAll(SnapshotContents, all);
      expect(all).toMatchObject([{ status: { readyToUse: true } }]);
      return nameInCeph(all[0]?.status?.snapshotHandle);
    });
    const restored = await claim("restored", "2Mi", {
      apiGroup: "snapshot.storage.k8s.io",
      kind: "VolumeSnapshot",
      name: id,
    });
    const clone = await claim("clone", "1Mi", { kind: "PersistentVolumeClaim", name: `${id}-source` });

    expect(await inCeph(kind)).toEqual([...before, source, snapshot, restored, clone].sort());
    for (const name of [source, restored, clone]) expect(await contentsOf(kind, name)).toBe(data);

    for (const name of ["source", "restored", "clone"]) await cluster.delete(Claims, `default/${id}-${name}`);
    await cluster.delete(Snapshots, `default/${id}`);
    await eventually(async () => {
      const left = [await volumes(), await contents()] as const;
      await Promise.all([nudgeAll(Volumes, left[0]), nudgeAll(SnapshotContents, left[1])]);
      expect(left.flat()).toEqual([]);
    });
    const steps = disarm();
    console.log(id, `was killed ${steps.length} times`);
    expect(steps.length).toBeGreaterThan(20);
    expect(await inCeph(kind)).toEqual(before);
  });
});

test("a long line of RBD clones is flattened, keeps its data, and leaves nothing in the trash", async () => {
  const before = await inCeph("rbd");
  const driver = await connectDriver(channelTo("rbd"));
  const capabilities = [{ accessType: "block", accessMode: "SINGLE_NODE_WRITER" } as const];
  const make = async (name: string, source?: { volumeId: string }) =>
    (await driver.createVolume({ name, requiredBytes: 1n, capabilities, parameters: {}, source })).volumeId;
  let volumeId = await make("generation-0");
  await fill("rbd", nameInCeph(volumeId));
  const data = await contentsOf("rbd", nameInCeph(volumeId));
  for (let generation = 1; generation <= 9; generation++) {
    const parent = { volumeId };
    volumeId = await make(`generation-${generation}`, parent);
    await driver.deleteVolume(parent);
  }
  expect(await contentsOf("rbd", nameInCeph(volumeId))).toBe(data);
  expect(await inCeph("rbd")).toEqual([...before, nameInCeph(volumeId)].sort());
});
