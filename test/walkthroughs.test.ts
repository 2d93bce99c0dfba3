import { existsSync } from "node:fs";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claim, clusterWith, statefulSet, storageClass, volume } from "./support/manifests.js";

describe("claim retention, step by step", () => {
  const cases = ["Retain", "Delete"].flatMap((whenScaled) =>
    ["Retain", "Delete"].flatMap((whenDeleted) =>
      ["Retain", "Delete"].map((reclaimPolicy) => ({ whenScaled, whenDeleted, reclaimPolicy })),
    ),
  );

  test.for(cases)(
    "whenScaled $whenScaled, whenDeleted $whenDeleted, volumes set to $reclaimPolicy",
    async ({ reclaimPolicy, ...policy }) => {
      const cluster = await clusterWith([
        storageClass("disks", { reclaimPolicy, volumeBindingMode: "WaitForFirstConsumer" }),
        statefulSet("web", 3, { persistentVolumeClaimRetentionPolicy: policy }, { storageClassName: "disks" }),
      ]);
      const owners = async (name) =>
        ((await cluster.get(`pvc/${name}`)).metadata.ownerReferences ?? []).map(({ kind, name }) => `${kind}/${name}`);
      const diskOf = async (name) => ({
        volume: await cluster.volumeOf(name),
        path: await cluster.volumePath(`pvc/${name}`),
      });
      const stateOf = async ({ volume, path }) => [await cluster.phase(volume), existsSync(path)];
      const withoutClaim = reclaimPolicy === "Delete" ? ["gone", false] : ["Released", true];
      const hold = (finalizers) => cluster.patch("pod/web-2", { metadata: { finalizers } });

      // 1. Only whenDeleted: Delete gives the claims of current pods an owner.
      const standing = policy.whenDeleted === "Delete" ? ["StatefulSet/web"] : [];
      for (const name of ["data-web-0", "data-web-1", "data-web-2"]) expect(await owners(name)).toEqual(standing);
      const third = await diskOf("data-web-2");
      await writeFile(join(third.path, "row"), "42");

      // 2. Scaling down hands the claim to its pod, and takes it only once the pod is gone.
      await hold(["example.com/hold"]);
      await cluster.patch("sts/web", { spec: { replicas: 2 } });
      expect(await owners("data-web-2")).toEqual(policy.whenScaled === "Delete" ? ["Pod/web-2"] : standing);
      expect(await stateOf(third)).toEqual(["Bound", true]);
      await hold(null);
      expect(await stateOf(third)).toEqual(policy.whenScaled === "Delete" ? withoutClaim : ["Bound", true]);

      // 3. The ordinal returns, to its data or to an empty disk.
      await cluster.patch("sts/web", { spec: { replicas: 3 } });
      expect(await cluster.phase("pod/web-2")).toBe("Running");
      expect(await readdir(await cluster.volumePath("pvc/data-web-2"))).toEqual(
        policy.whenScaled === "Delete" ? [] : ["row"],
      );

      // 4. Deleting the set takes the claims that it owns, each after its pod.
      const disks = await Promise.all(["data-web-0", "data-web-1", "data-web-2"].map(diskOf));
      await hold(["example.com/hold"]);
      await cluster.delete("sts/web");
      expect(await stateOf(disks[2])).toEqual(["Bound", true]);
      await hold(null);
      expect(await cluster.names("pods")).toEqual([]);
      expect(await cluster.names("pvc")).toHaveLength(policy.whenDeleted === "Delete" ? 0 : 3);

      // 5. The volume's own policy decides the disk.
      for (const disk of disks)
        expect(await stateOf(disk)).toEqual(policy.whenDeleted === "Delete" ? withoutClaim : ["Bound", true]);
    },
  );
});

describe("reserving a volume, step by step", () => {
  const classless = { storageClassName: "" };
  async function withReleasedVolume() {
    const cluster = await clusterWith([
      volume("pv-data", { capacity: { storage: "10Gi" } }),
      claim("data", classless, "10Gi"),
    ]);
    const file = join(await cluster.volumePath("pv/pv-data", { node: "node-1" }), "ledger");
    await writeFile(file, "balance");
    await cluster.delete("pvc/data");
    expect(await cluster.phase("pv/pv-data")).toBe("Released");
    return { cluster, file };
  }

  test("a claimRef with no UID keeps the volume from a rival until its claim comes", async () => {
    const { cluster, file } = await withReleasedVolume();
    // 1. The reservation makes it Available, for a claim that does not exist yet.
    await cluster.patch("pv/pv-data", { spec: { claimRef: { name: "restore", uid: null, resourceVersion: null } } });
    expect(await cluster.phase("pv/pv-data")).toBe("Available");

    // 2. A rival that fits in every other way stays Pending.
    await cluster.apply(claim("scratch", classless, "10Gi"));
    expect(await cluster.phase("pvc/scratch")).toBe("Pending");
    expect(await cluster.events("scratch")).toContain("FailedBinding");

    // 3. The named claim binds, and finds the data.
    const [restore] = await cluster.apply(claim("restore", { ...classless, volumeName: "pv-data" }, "10Gi"));
    expect(await cluster.get("pv/pv-data")).toMatchObject({
      spec: { claimRef: { uid: restore.metadata.uid } },
      status: { phase: "Bound" },
    });
    expect([await cluster.phase("pvc/restore"), await cluster.phase("pvc/scratch")]).toEqual(["Bound", "Pending"]);
    expect(await readFile(file, "utf8")).toBe("balance");
  });

  test("4. with the claimRef only cleared, the rival takes it", async () => {
    const { cluster } = await withReleasedVolume();
    await cluster.patch("pv/pv-data", { spec: { claimRef: null } });
    await cluster.apply(claim("scratch", classless, "10Gi"));
    await cluster.apply(claim("restore", { ...classless, volumeName: "pv-data" }, "10Gi"));
    expect([await cluster.phase("pvc/scratch"), await cluster.phase("pvc/restore")]).toEqual(["Bound", "Pending"]);
    expect(await cluster.events("restore")).toContain("FailedBinding");
  });
});
