import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Claims, Namespaces, SnapshotClasses, Snapshots, Volumes } from "../../src/kube/kinds.js";
import { commandOf, MISHAPS } from "../support/mishaps.js";
import { expectMove, expectRestore, MOVES } from "../support/moves.js";
import { clientFor } from "../support/processes.js";
import { eventually, fileThrough, site } from "../support/site.js";
import { cluster, create, LAB, sh, signal } from "./lab.js";

process.env.XDG_STATE_HOME = join(LAB, "state");
const [kubectl, stowage] = ["kubectl", "stowage"].map((program) => clientFor(program, join(LAB, "kubeconfig")));
const siteFor = (name) =>
  site({ cluster, file: fileThrough(kubectl), stowage, name, provisioner: "local.csi.stowage" });
const metrics = () => sh("busybox", "wget", "-q", "-O", "-", "http://127.0.0.1:8078/metrics");
const policy = (persistentVolumeReclaimPolicy) => ({
  type: "merge",
  body: { spec: { persistentVolumeReclaimPolicy } },
});
const REFUSED = "this would lose data with no way back";

/** Gives the command that the refusal offers. */
async function refused(...words) {
  const { status, stderr } = await kubectl.attempt(words);
  expect([status, stderr]).toEqual([1, expect.stringContaining(REFUSED)]);
  return /^ *(kubectl annotate .*)$/m.exec(stderr)[1];
}

async function warningOf(...words) {
  const { status, stderr } = await kubectl.attempt(words);
  expect(status, stderr).toBe(0);
  return stderr;
}

/** A bound claim that no pod uses any more. */
async function idleClaim(at, name = "data") {
  await at.create(Claims, name, { spec: at.claimSpec });
  await at.pod(name, name);
  await at.running(name);
  await kubectl("delete", "pod", name, "-n", at.name);
  return (await at.volumeOf(name)).metadata.name;
}

describe("in deny mode", () => {
  beforeAll(() => sh("start-guard", "--set", "guard.timeoutSeconds=30"));

  test.concurrent("a scale-down is refused and recorded, and with consent the controllers finish it", async () => {
    const at = await siteFor("scaled");
    await at.set({ replicas: 2, persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } });
    await at.running("db-1");
    const { metadata } = await at.volumeOf("data-db-1");
    const scale = ["scale", "sts/db", "--replicas=1", "-n", at.name];
    await sh("bash", "-c", await refused(...scale));
    await eventually(async () =>
      expect(await kubectl("events", "-n", at.name, "--for=sts/db")).toMatch(/GuardRefused.*admin.*scaled\/data-db-1/),
    );
    expect(await warningOf(...scale)).toContain("consented");
    await at.gone(Volumes, metadata.name);
    await refused("scale", "sts/db", "--replicas=0", "-n", at.name);
  });

  test.concurrent("so are a namespace and a collection", async () => {
    const at = await siteFor("swept");
    const volume = await idleClaim(at);
    await refused("delete", "--raw", `/api/v1/namespaces/${at.name}/persistentvolumeclaims`);
    await sh("bash", "-c", await refused("delete", "namespace", at.name));
    await kubectl("delete", "namespace", at.name);
    expect(await at.get(Namespaces, at.name)).toBeUndefined();
    await at.gone(Volumes, volume);
  });

  test.concurrent("and the eviction of a pod that alone holds a deleted claim", async () => {
    const at = await siteFor("evicted");
    await at.create(Claims, "data", { spec: at.claimSpec });
    await at.pod("db", "data");
    const { spec } = await at.running("db");
    await kubectl("label", "pod/db", "evicted=yes", "-n", at.name);
    await kubectl(
      "delete",
      "pvc/data",
      "-n",
      at.name,
      "--wait=false",
      "--as=system:node:x",
      "--as-group=system:masters",
    );
    const drain = await kubectl.attempt([
      "drain",
      spec.nodeName,
      "--force",
      "--pod-selector=evicted",
      "--dry-run=server",
    ]);
    expect(drain.stderr).toContain(REFUSED);
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: "db" } };
    const path = `/api/v1/namespaces/${at.name}/pods/db/eviction`;
    expect((await kubectl.attempt(["create", "--raw", path, "-f", "-"], JSON.stringify(eviction))).stderr).toContain(
      REFUSED,
    );
    await stowage("fix", "rescue", "pvc/data", "-n", at.name, "--yes");
    await kubectl("delete", "pod/db", "-n", at.name);
    await at.phase(Claims, "data", "Bound");
  });

  test.concurrent("of two requests at once that are harmless apart, one is refused", async () => {
    const at = await siteFor("raced");
    for (const round of [0, 1, 2, 3]) {
      const volume = await idleClaim(at, `data-${round}`);
      await cluster.patch(Volumes, volume, policy("Retain"));
      const writes = [() => cluster.patch(Volumes, volume, policy("Delete")), () => at.remove(Claims, `data-${round}`)];
      const results = await Promise.allSettled((round % 2 ? writes : writes.reverse()).map((write) => write()));
      expect(results.flatMap(({ reason }) => reason?.message ?? [])).toEqual([expect.stringContaining(REFUSED)]);
      expect(await at.get(Volumes, volume)).toBeDefined();
    }
  });

  test.concurrent("a snapshot is a way back, and then cannot go itself", async () => {
    const at = await siteFor("saved");
    const volume = await idleClaim(at);
    await create(SnapshotClasses, "saved", { driver: "local.csi.stowage", deletionPolicy: "Delete" });
    await at.create(Snapshots, "today", {
      spec: { source: { persistentVolumeClaimName: "data" }, volumeSnapshotClassName: "saved" },
    });
    await kubectl(
      "wait",
      "volumesnapshot/today",
      "-n",
      at.name,
      "--for=jsonpath={.status.readyToUse}=true",
      "--timeout=120s",
    );
    await refused("delete", "namespace", at.name);
    expect(await warningOf("delete", "pvc/data", "-n", at.name)).toContain("snapshot saved/today survives");
    await at.gone(Volumes, volume);
    await refused("delete", "volumesnapshot/today", "-n", at.name);
  });

  test("so is the trash, which can be emptied", async () => {
    const at = await siteFor("trashed");
    await sh("start-trash");
    const volume = await idleClaim(at);
    expect(await warningOf("delete", "pvc/data", "-n", at.name)).toContain("stowage undo pvc/data -n trashed");
    await eventually(async () => expect(await stowage("trash", "list")).toContain(volume));
    await stowage("trash", "empty", volume, "--yes");
    await at.gone(Volumes, volume);
    await stowage("trash", "release", "--keep", "--yes");
    await sh("start-trash", "stop");
  });

  test("nothing failed open, and the chart's RBAC was enough", async () => {
    expect(await metrics()).not.toMatch(/^stowage_guard_(failed_open_total|resource_unread)\S* [1-9]/m);
    expect(readFileSync(join(LAB, "log/guard.log"), "utf8")).not.toMatch(/is forbidden|"level":"error"/);
  });
});

describe("Stowage's repairs", () => {
  // The mishaps are the administrator's, whom the guard is told to skip. The repairs are someone else's.
  beforeAll(() => sh("start-guard", "--set", "guard.skipUsers={admin}"));
  const as =
    (user) =>
    (...words) =>
      stowage(...words, `--as=${user}`, "--as-group=system:masters");

  test.concurrent.for(["copy", "snapshot"])("a move by %s", async (way, { onTestFinished }) => {
    const at = await siteFor(`moved-by-${way}`);
    const scene = await MOVES[`to another class, by a ${way}`](at);
    onTestFinished(() => Promise.all(scene.records.map(({ stop }) => stop())));
    const words = ["fix", ...scene.words, "--image", "rsync:local", "-n", at.name, "--yes"];
    await expectMove(at, scene, await as(`mover-by-${way}`)(...words));
  });

  test.concurrent("a restore", async () => expectRestore({ ...(await siteFor("restored")), stowage: as("restorer") }));

  test.concurrent.each(Object.keys(MISHAPS).map((title, index) => [title, index]))("%s", async (_, index) => {
    const at = await siteFor(`repair-${index}`);
    const { words, verify } = await Object.values(MISHAPS)[index](at);
    await as(`mender-${index}`)(...commandOf(words), "-n", at.name, "--yes");
    await verify();
    await kubectl("delete", "namespace", at.name, `${at.name}-new`, "--ignore-not-found", "--wait=false");
  });
});

test.each(["STOP", "KILL"])("after SIG%s to the guard, the cluster goes on working", async (name) => {
  await sh("start-guard", "--set", "guard.timeoutSeconds=2");
  const failedOpen = async () =>
    [
      ...(await kubectl("get", "--raw", "/metrics")).matchAll(/fail_open_count\{name="data.guard.stowage".* (\d+)/g),
    ].reduce((sum, [, count]) => sum + Number(count), 0);
  const before = await failedOpen();
  await signal("guard", name);
  const at = await siteFor(name.toLowerCase());
  await at.set({ replicas: 2, persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } });
  await at.running("db-1");
  const { metadata } = await at.volumeOf("data-db-1");
  await kubectl("scale", "sts/db", "--replicas=1", "-n", at.name);
  await at.gone(Volumes, metadata.name);
  await kubectl("delete", "namespace", at.name);
  expect(await failedOpen()).toBeGreaterThan(before);
});
