import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { CONSENT, consentTo } from "../src/guard/consent.js";
import { Judge } from "../src/guard/judge.js";
import { startCluster } from "../src/index.js";
import { Claims, Pods } from "../src/kube/kinds.js";
import { objectPath } from "../src/remote/paths.js";
import { RemoteCluster } from "../src/remote/remote-cluster.js";
import { REPAIR_MANAGER } from "../src/rules/trash-marks.js";
import { guarded } from "./support/guarded.js";
import {
  barePodSpec,
  claim,
  object,
  pod,
  podUsing,
  snapshot,
  snapshotClass,
  statefulSet,
  storageClass,
  withMetadata,
  workload,
} from "./support/objects.js";
import { clientFor, run, scratchFolder } from "./support/processes.js";
import { eventually } from "./support/site.js";

const REFUSED = "this would lose data with no way back";
const NOW = { storageClassName: "now" };
const SCALED = statefulSet("db", 2, { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } }, NOW);
const DATA = claim("data", NOW);
const policy = (persistentVolumeReclaimPolicy) => ({ spec: { persistentVolumeReclaimPolicy } });

/** Each stage is applied, and left to settle, before the guard starts. */
async function clusterWith(stages, { trashFor = undefined, ...options } = {}) {
  const cluster = await startCluster({ trashFor });
  onTestFinished(cluster.close);
  for (const stage of [[storageClass("now"), snapshotClass("snaps")], ...stages]) {
    await (typeof stage === "function" ? stage(cluster) : cluster.apply(stage));
    await cluster.settle();
  }
  const front = await guarded(cluster, options);
  const expecting = (status) => async (line, input) => {
    const words = line.split(" ");
    const result = await front.kubectl.attempt(words[0] === "delete" ? [...words, "--wait=false"] : words, input);
    expect(result.status, result.stderr).toBe(status);
    if (status !== 0) expect(result.stderr).toContain(REFUSED);
    return result.stderr;
  };
  const volumeOf = async (name) => `pv/${(await cluster.get(`pvc/${name}`)).spec.volumeName}`;
  return { ...front, cluster, volumeOf, refuses: expecting(1), passes: expecting(0) };
}

function deletionOf(oldObject, more = {}) {
  const resource = { group: "", version: "v1", resource: `${oldObject.kind.toLowerCase()}s` };
  const { name, namespace } = oldObject.metadata;
  return { uid: "1", operation: "DELETE", resource, name, namespace, userInfo: { username: "a" }, oldObject, ...more };
}

describe("a refusal", () => {
  test("meets an autoscaler that may scale a disk away", async () => {
    const { refuses, passes } = await clusterWith([SCALED]);
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "StatefulSet", name: "db" };
    const downTo = (minReplicas) =>
      JSON.stringify(
        object("autoscaling/v2", "HorizontalPodAutoscaler", "db", {
          spec: { scaleTargetRef, minReplicas, maxReplicas: 3 },
        }),
      );
    expect(await refuses("create -f -", downTo(1))).toContain("data-db-1");
    await passes("create -f -", downTo(2));
  });

  test("gives the chain, is recorded, and offers a command that lets the request pass", async () => {
    const { cluster, refuses, passes, kubeconfig, guard } = await clusterWith([SCALED]);
    const said = await refuses("scale sts/db --replicas=1");
    expect(said).toMatch(/default\/data-db-1 \(1Gi\) is destroyed\n {2}StatefulSet db scales .*\n {2}→ .*whenScaled/s);
    await eventually(async () =>
      expect(await cluster.list("events")).toContainEqual(
        expect.objectContaining({ reason: "GuardRefused", message: expect.stringMatching(/admin.*data-db-1/) }),
      ),
    );
    const offered = /kubectl annotate .*/.exec(said)[0];
    expect(await run("sh", ["-c", offered], { env: { KUBECONFIG: kubeconfig } })).toMatchObject({ status: 0 });
    expect(await passes("scale sts/db --replicas=1")).toContain("consented");
    expect(await refuses("scale sts/db --replicas=0")).toContain("data-db-0");
    const metrics = await guard.scrape();
    expect(metrics).toContain('duration_seconds_count{decision="refused"} 2');
    expect(await run("promtool", ["check", "metrics"], { input: metrics })).toMatchObject({ status: 0 });
  });

  test("stands against a consent that has expired, lasts too long, or names something else", async () => {
    const { cluster, guard } = await clusterWith([DATA]);
    const answerWith = async (value) => {
      const marked = withMetadata(await cluster.get("pvc/data"), { annotations: { [CONSENT]: value } });
      return (await guard.review(deletionOf(marked, { dryRun: true }))).status?.message;
    };
    const hence = (hours) => Date.now() + (hours - 1) * 3_600_000;
    expect(await answerWith(consentTo(["default/data"], hence(-1)))).toContain("it expired at");
    expect(await answerWith(consentTo(["default/data"], hence(200)))).toContain("over 7 days");
    expect(await answerWith("default/data")).toContain("does not end in a time");
    expect(await answerWith(consentTo(["*/*"], hence(1)))).toContain("has to name");
    expect(await answerWith(consentTo(["default/other"], hence(1)))).toContain(REFUSED);
    expect(await answerWith(consentTo(["default/other", "default/d*"], hence(1)))).toBeUndefined();
  });

  test("meets a namespace, a member of a collection, and an eviction", async () => {
    const { cluster, guard, refuses } = await clusterWith([
      object("v1", "Namespace", "shop"),
      [withMetadata(DATA, { namespace: "shop" }), claim("held", NOW), pod("db", "held")],
      (cluster) => cluster.delete("pvc/held"),
    ]);
    await refuses("delete namespace shop");
    const member = deletionOf(await cluster.get("pvc/data", { namespace: "shop" }), { name: "" });
    expect((await guard.review(member)).status.message).toContain("persistentvolumeclaims/data");
    const eviction = JSON.stringify(object("policy/v1", "Eviction", "db"));
    expect(await refuses("create --raw /api/v1/namespaces/default/pods/db/eviction -f -", eviction)).toContain("held");
  });

  test.for([0, 1])("meets the second of two requests that are harmless apart, in order %i", async (order) => {
    const retained = async (cluster) =>
      cluster.patch(`pv/${(await cluster.list("pv"))[0].metadata.name}`, policy("Retain"));
    const { cluster, guard, volumeOf } = await clusterWith([DATA, retained]);
    const volume = await cluster.get(await volumeOf("data"));
    const changed = { ...volume, spec: { ...volume.spec, ...policy("Delete").spec } };
    const both = [
      deletionOf(await cluster.get("pvc/data")),
      deletionOf(volume, { operation: "UPDATE", object: changed }),
    ];
    const allowed = async (more) =>
      (await Promise.all((order ? both : both.toReversed()).map((each) => guard.review({ ...each, ...more })))).map(
        (answer) => answer.allowed,
      );
    expect(await allowed({ dryRun: true })).toEqual([true, true]);
    expect(await allowed({})).toEqual([true, false]);
  });

  test("is only a warning in warn mode", async () => {
    const { cluster, passes } = await clusterWith([DATA], { mode: "warn" });
    expect(await passes("delete pvc/data")).toContain("would refuse this: default/data (1Gi) is destroyed");
    await eventually(async () =>
      expect((await cluster.list("events")).map(({ reason }) => reason)).toContain("GuardWouldRefuse"),
    );
  });
});

describe("what passes with a warning", () => {
  test("a disk that goes into the trash", async () => {
    const { passes } = await clusterWith([DATA], { trashFor: "7d" });
    expect(await passes("delete pvc/data")).toContain("stowage undo pvc/data -n default");
  });

  test("a disk with a fresh snapshot, which then cannot go itself", async () => {
    const stages = [DATA, snapshot("today", { persistentVolumeClaimName: "data" }, "snaps")];
    const strict = await clusterWith(stages, { freshMs: 0 });
    expect(await strict.refuses("delete pvc/data")).toContain("is the most that counts");
    const { passes, refuses } = await clusterWith(stages);
    expect(await passes("delete pvc/data")).toContain("snapshot default/today survives");
    await refuses("delete volumesnapshot/today");
  });

  test("a disk that is marked as needing no backup", async () => {
    const { passes } = await clusterWith([
      withMetadata(DATA, { annotations: { "backups.stowage/not-needed": "a cache" } }),
    ]);
    expect(await passes("delete pvc/data")).toContain("not-needed");
  });

  test("a new Job on a disk, though its selector has a UID that no fork gives", async () => {
    const { passes } = await clusterWith([DATA]);
    const job = object("batch/v1", "Job", "dump", {
      spec: { template: { spec: podUsing("data", { restartPolicy: "Never" }) } },
    });
    expect(await passes("create -f -", JSON.stringify(job))).toContain("Job default/dump is not run in a preview");
  });

  test("a doubt", async () => {
    const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }];
    const names = { kind: "Database", plural: "databases" };
    const { passes } = await clusterWith([
      object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "databases.example.com", {
        spec: { group: "example.com", scope: "Namespaced", names, versions },
      }),
      [DATA, withMetadata(object("example.com/v1", "Database", "orders"), { finalizers: ["example.com/clean"] })],
    ]);
    expect(await passes("delete database/orders")).toContain("cannot tell whether this costs data");
  });
});

describe("what passes in silence", () => {
  test("everyday writes, and the deletion of a claim whose disk is retained", async () => {
    const { passes } = await clusterWith([
      storageClass("kept", { reclaimPolicy: "Retain" }),
      [SCALED, claim("kept", { storageClassName: "kept" }), workload("Deployment", "web", barePodSpec())],
    ]);
    for (const line of ["scale sts/db --replicas=3", "delete pod/db-0", "delete deploy/web", "delete pvc/kept"])
      expect(await passes(line), line).toBe("");
  });

  test("the second half of a forced deletion, which the API server asks about again", async () => {
    const { cluster, guard } = await clusterWith([[DATA, pod("db", "data")], (cluster) => cluster.delete("pvc/data")]);
    const running = await cluster.get("pod/db");
    const marks = { deletionTimestamp: running.metadata.creationTimestamp, deletionGracePeriodSeconds: 0 };
    const ended = { ...withMetadata(running, marks), status: { phase: "Succeeded" } };
    const forced = { options: { gracePeriodSeconds: 0 } };
    expect(await guard.review(deletionOf(running, forced))).toMatchObject({ allowed: false });
    expect(await guard.review(deletionOf(ended, forced))).toEqual({ allowed: true });
  });

  test("Kubernetes' controllers, the nodes, and the guard's own namespace, but no other account", async () => {
    const { cluster, guard } = await clusterWith([DATA], { ownNamespace: "stowage", skipUser: ["backup-*"] });
    const data = await cluster.get("pvc/data");
    const answerTo = (username, groups = []) => guard.review(deletionOf(data, { userInfo: { username, groups } }));
    for (const account of [
      "kube-system:generic-garbage-collector",
      "kube-system:statefulset-controller",
      "stowage:trash",
    ])
      expect(await answerTo(`system:serviceaccount:${account}`), account).toEqual({ allowed: true });
    expect(await answerTo("n1", ["system:nodes"])).toEqual({ allowed: true });
    expect(await answerTo("backup-nightly")).toEqual({ allowed: true });
    expect(await guard.review(deletionOf(data, { namespace: "stowage" }))).toEqual({ allowed: true });
    for (const account of ["kube-system:pipeline", "ci:deployer"])
      expect(await answerTo(`system:serviceaccount:${account}`), account).toMatchObject({ allowed: false });
  });

  test("a described operator, but not a GitOps tool", async () => {
    const running = (name, image) =>
      workload("Deployment", name, { serviceAccountName: name, containers: [{ name, image }] }, { replicas: 0 });
    const { passes, refuses } = await clusterWith([
      [
        DATA,
        running("sync", "quay.io/argoproj/argocd:v3.0.0"),
        running("pg", "ghcr.io/cloudnative-pg/cloudnative-pg:1.26.0"),
      ],
    ]);
    await refuses("delete pvc/data --as=system:serviceaccount:default:sync");
    expect(await passes("delete pvc/data --as=system:serviceaccount:default:pg")).toBe("");
  });

  test("a repair's deletions and evictions, but not the same user's kubectl", async () => {
    const { cluster, kubeconfig, refuses } = await clusterWith([
      [DATA, claim("held", NOW), pod("db", "held")],
      (cluster) => cluster.delete("pvc/held"),
    ]);
    const client = RemoteCluster.fromKubeconfig({ kubeconfig });
    onTestFinished(() => client.close());
    const insisting = async (name) => ({ preconditions: { uid: (await cluster.get(name)).metadata.uid } });
    const eviction = object("policy/v1", "Eviction", "db", { deleteOptions: await insisting("pod/db") });
    const path = objectPath(Pods, "default/db", "eviction");
    const headers = { "content-type": "application/json" };
    const writes = [
      async () => client.delete(Claims, "default/data", await insisting("pvc/data")),
      () => client.connection.json({ method: "POST", path, headers, body: JSON.stringify(eviction) }),
    ];
    for (const write of writes) await expect(write()).rejects.toThrow(REFUSED);
    await client.patch(Claims, "default/data", { type: "merge", body: {} }, { manager: REPAIR_MANAGER });
    await refuses("delete pvc/data");
    for (const write of writes) await write();
  });

  test("a whole repair that destroys a disk", async () => {
    const { cluster, kubeconfig, volumeOf } = await clusterWith([DATA]);
    const volume = await volumeOf("data");
    const journal = join(await scratchFolder(), "journal");
    await clientFor("stowage", kubeconfig)("fix", "prune", "pvc/data", "--destroy", "--yes", "--journal", journal);
    await eventually(async () => expect(await cluster.get(volume)).toBeUndefined());
  });
});

test("a request that cannot be judged passes, is told so, and is counted", async () => {
  const { cluster, guard } = await clusterWith([DATA]);
  const request = deletionOf(await cluster.get("pvc/data"));
  const unchecked = (why) => ({ allowed: true, warnings: [expect.stringMatching(`not checked: .*${why}`)] });
  expect(await guard.review({ ...request, oldObject: null })).toEqual(unchecked("lacks its object"));
  const hanging = vi.spyOn(Judge.prototype, "rule").mockReturnValue(new Promise(() => {}));
  onTestFinished(() => hanging.mockRestore());
  expect(await guard.review(request, 10)).toEqual(unchecked("out of time"));
  expect(await guard.scrape()).toMatch(/failed_open_total\{reason="timeout"\} 1\n.*\n.*\{reason="error"\} 1/);
});
