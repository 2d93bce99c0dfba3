import { chmod, lstat, mkdir, readdir, readFile, readlink, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  claim,
  clusterWith,
  fromSnapshot,
  on,
  pod,
  snapshot,
  snapshotClass,
  storageClass,
  volume,
} from "./support/manifests.js";
import { clientFor, run, scratchFolder } from "./support/processes.js";
import { CLI } from "./support/server.js";

const DRIVER = "local.csi.stowage";
const CLIMB = "../".repeat(30);
const mounting = (...volumeMounts) => ({
  ...on("node-1"),
  containers: [{ name: "main", image: "app:1", volumeMounts }],
});
const boundTo = (name) => claim(name, { storageClassName: "", volumeName: name });

/** A folder that looks like a disk, beside the data directory. The test fails if anything in it changes. */
async function withCanary() {
  const parent = await scratchFolder();
  const [canary, dir] = [join(parent, "canary"), join(parent, "cluster")];
  await mkdir(join(canary, "data"), { recursive: true });
  await writeFile(join(canary, "data/secret"), "canary", { mode: 0o400 });
  await writeFile(join(canary, "disk.json"), '{"id":"a","accessType":"mount","capacityBytes":"1","usableBytes":"1"}');
  const state = async () => {
    const names = ["", ...(await readdir(canary, { recursive: true })).sort()];
    const marks = names.map(async (name) => [name, (await lstat(join(canary, name))).ctimeMs]);
    return [await Promise.all(marks), (await readdir(parent)).filter((name) => name !== "cluster")];
  };
  const before = await state();
  onTestFinished(async () => expect(await state()).toEqual(before));
  return { canary, dir };
}

async function clusterBesideCanary() {
  const { canary, dir } = await withCanary();
  const cluster = await clusterWith([storageClass("now"), snapshotClass("local")], { dir });
  const kubectl = clientFor("kubectl", cluster.kubeconfig);
  const sh = (name, script) => kubectl("exec", name, "--", "sh", "-c", script);
  return { canary, dir, cluster, sh };
}

test("a volume's or a snapshot's handle is never a path", async () => {
  const { canary, cluster } = await clusterBesideCanary();
  const handles = [canary, CLIMB + canary, "../../../../canary", "..", "."];
  for (const [index, handle] of handles.entries()) {
    const name = `n${index}`;
    const content = {
      apiVersion: "snapshot.storage.k8s.io/v1",
      kind: "VolumeSnapshotContent",
      metadata: { name },
      spec: {
        driver: DRIVER,
        deletionPolicy: "Delete",
        source: { snapshotHandle: handle },
        volumeSnapshotRef: { name, namespace: "default" },
      },
    };
    const disk = volume(name, {
      hostPath: undefined,
      storageClassName: "now",
      csi: { driver: DRIVER, volumeHandle: handle },
      persistentVolumeReclaimPolicy: "Delete",
    });
    disk.metadata.annotations = { "pv.kubernetes.io/provisioned-by": DRIVER };
    const copy = (suffix, dataSource) => claim(`${name}-${suffix}`, { storageClassName: "now", dataSource });
    await cluster.apply([
      disk,
      claim(name, { storageClassName: "now", volumeName: name }),
      content,
      snapshot(name, { volumeSnapshotContentName: name }),
      snapshot(`${name}-taken`, { persistentVolumeClaimName: name }, "local"),
      copy("clone", { kind: "PersistentVolumeClaim", name }),
      copy("restored", fromSnapshot(name)),
    ]);
    await expect(cluster.volumePath(`pvc/${name}`)).rejects.toThrow("has no disk");
    for (const suffix of ["clone", "restored"]) {
      expect(await cluster.phase(`pvc/${name}-${suffix}`)).toBe("Pending");
      await cluster.delete(`pvc/${name}-${suffix}`);
    }
    expect((await cluster.get(`volumesnapshot/${name}-taken`)).status?.readyToUse).not.toBe(true);
    for (const reference of [`volumesnapshot/${name}-taken`, `volumesnapshot/${name}`, `pvc/${name}`])
      await cluster.delete(reference);
    await cluster.settle({ horizon: "10m" });
    expect([await cluster.phase(`pv/${name}`), await cluster.get(`volumesnapshotcontent/${name}`)]).toEqual([
      "gone",
      undefined,
    ]);
  }
});

test("a hostPath, local or nfs path is mounted, recycled and deleted inside the data directory", async () => {
  const { canary, dir, cluster, sh } = await clusterBesideCanary();
  const term = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: ["node-1"] }] };
  const sources = [
    { hostPath: { path: canary }, persistentVolumeReclaimPolicy: "Recycle" },
    { hostPath: { path: canary }, persistentVolumeReclaimPolicy: "Delete" },
    { hostPath: undefined, local: { path: canary }, nodeAffinity: { required: { nodeSelectorTerms: [term] } } },
    {
      hostPath: undefined,
      nfs: { server: "../..", path: `/${CLIMB}${canary}` },
      persistentVolumeReclaimPolicy: "Recycle",
    },
  ];
  for (const [index, source] of sources.entries()) {
    const name = `n${index}`;
    await cluster.apply([volume(name, source), boundTo(name), pod(name, name, on("node-1"))]);
    expect(await sh(name, "ls /data; touch /data/mine")).toBe("");
    expect(await cluster.volumePath(`pvc/${name}`)).toContain(dir);
    await cluster.delete(`pod/${name}`);
    await cluster.delete(`pvc/${name}`);
    if (source.persistentVolumeReclaimPolicy === "Recycle") expect(await cluster.phase(`pv/${name}`)).toBe("Available");
  }
});

test("a link on a node's path leads no mount, recycling or deletion out", async () => {
  const { canary, cluster, sh } = await clusterBesideCanary();
  await cluster.apply(pod("planter", "", { ...on("node-1"), volumes: [{ name: "data", hostPath: { path: "/tmp" } }] }));
  await sh("planter", `ln -s ${canary} /data/link; ln -s ${CLIMB}${canary} /data/relative`);
  for (const [name, path, persistentVolumeReclaimPolicy] of [
    ["a", "/tmp/link", "Recycle"],
    ["b", "/tmp/relative/data", "Recycle"],
    ["c", "/tmp/link/data", "Delete"],
  ]) {
    await cluster.apply([
      volume(name, { hostPath: { path }, persistentVolumeReclaimPolicy }),
      boundTo(name),
      pod(name, name, on("node-1")),
    ]);
    await expect(sh(name, "touch /data/mine")).rejects.toThrow("leads through a link");
    await cluster.delete(`pod/${name}`);
    await cluster.delete(`pvc/${name}`);
    expect(await cluster.phase(`pv/${name}`)).toBe("Failed");
  }
});

test("links on a volume are copied and removed as links, also from read-only folders", async () => {
  const { canary, cluster } = await clusterBesideCanary();
  const recycled = volume("recycled", { persistentVolumeReclaimPolicy: "Recycle" });
  await cluster.apply([claim("data", { storageClassName: "now" }), recycled, boundTo("recycled")]);
  const places = [await cluster.volumePath("pvc/data"), await cluster.volumePath("pvc/recycled", { node: "node-1" })];
  for (const place of places) {
    await symlink(canary, join(place, "link"));
    await chmod(place, 0o555);
  }
  await cluster.apply([
    snapshot("moment", { persistentVolumeClaimName: "data" }, "local"),
    claim("clone", { storageClassName: "now", dataSource: { kind: "PersistentVolumeClaim", name: "data" } }),
    claim("restored", { storageClassName: "now", dataSource: fromSnapshot("moment") }),
  ]);
  for (const name of ["clone", "restored"])
    expect(await readlink(join(await cluster.volumePath(`pvc/${name}`), "link"))).toBe(canary);
  for (const name of ["volumesnapshot/moment", "pvc/clone", "pvc/restored", "pvc/data", "pvc/recycled"])
    await cluster.delete(name);
  expect([await cluster.names("pv"), await readdir(places[1])]).toEqual([["recycled"], []]);
});

test("a subPath, even one made from a variable, stays on its volume", async () => {
  const { canary, cluster, sh } = await clusterBesideCanary();
  await cluster.apply(claim("data"));
  for (const subPath of [canary, CLIMB + canary])
    await expect(
      cluster.apply(pod("plain", "data", mounting({ name: "data", mountPath: "/data", subPath }))),
    ).rejects.toThrow("subPath");
  const app = pod("app", "data", mounting({ name: "data", mountPath: "/data", subPathExpr: "$(WHERE)" }));
  app.spec.containers[0].env = [{ name: "WHERE", value: CLIMB + canary }];
  await cluster.apply(app);
  expect(await sh("app", "ls /data; echo mine > /data/file")).toBe("");
  expect(await readFile(join(await cluster.volumePath("pvc/data"), canary, "file"), "utf8")).toBe("mine\n");
});

test("a mountPath makes no mount point outside, not even by way of /proc", async () => {
  const { canary, cluster, sh } = await clusterBesideCanary();
  const at = (name, mountPath) => pod(name, "data", mounting({ name: "data", mountPath }));
  await cluster.apply([claim("data"), at("climbing", `/${CLIMB}${canary}/new`)]);
  expect(await sh("climbing", `ls ${canary}`)).toBe("new");
  for (const [index, way] of ["/proc/self/root", "/proc/1/cwd", "/dev/fd/0"].entries()) {
    await cluster.apply(at(`p${index}`, `${way}${canary}/new`));
    await expect(sh(`p${index}`, "true")).rejects.toThrow("nothing can be mounted");
  }
});

test("no name in a saved cluster, which nobody has validated, is a path", async () => {
  const { canary, dir } = await withCanary();
  const way = CLIMB + canary;
  const saved = ({ metadata, ...rest }, uid) => ({ ...rest, metadata: { ...metadata, uid } });
  const volumes = [
    { name: `${way}/a`, emptyDir: {} },
    { name: "host", hostPath: { path: `${way}/b` } },
    { name: "facts", downwardAPI: { items: [{ path: `${way}/c`, fieldRef: { fieldPath: "metadata.name" } }] } },
  ];
  const volumeMounts = volumes.map(({ name }, index) => ({
    name,
    mountPath: `/m${index}`,
    subPath: index ? undefined : way,
  }));
  const items = [
    saved(
      pod("app", "", { nodeName: "node-1", volumes, containers: [{ name: way, image: "app:1", volumeMounts }] }),
      way,
    ),
    saved(volume("disk", { hostPath: undefined, csi: { driver: way, volumeHandle: `${way}/d` } }), "1"),
  ];
  const script = `kubectl wait pod/app --for condition=Ready >/dev/null && stowage volume path pv/disk &&
    kubectl exec app -- touch /m0/mine /m1/mine /mine && kubectl delete pod app >/dev/null`;
  const words = [CLI, "run", "--dir", dir, "--from", "-", "--", "sh", "-c", script];
  const input = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  expect(await run(process.execPath, words, { input })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`${dir}/disks/_`),
  });
});
