import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { mergePatch } from "../src/apiserver/patch/merge-patch.js";
import { Judge } from "../src/guard/judge.js";
import { Screen } from "../src/guard/screen.js";
import { Watched } from "../src/guard/watched.js";
import { untrimmed } from "../src/inventory/inventory.js";
import { silentLog } from "../src/kube/log.js";
import { keyOf } from "../src/kube/metadata.js";
import { StatusError } from "../src/kube/status.js";
import { RemoteCluster } from "../src/remote/remote-cluster.js";
import { builtInTools } from "../src/tools/toolbox.js";
import { barePodSpec, object, withMetadata, workload } from "./support/objects.js";
import { buildEstate, drawEstates } from "./support/random-estates.js";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 1);
const SEED = Number(process.env.PROPERTY_SEED ?? 1);
const WRITES = Number(process.env.PROPERTY_WRITES ?? 25);
const GONE = { apiVersion: "v1", kind: "ConfigMap", name: "gone", uid: "1" };
const PATCHES = [
  { metadata: { labels: { app: "db" } } },
  { metadata: { labels: null, annotations: null } },
  { metadata: { ownerReferences: [GONE] } },
  { metadata: { finalizers: null } },
  { spec: { replicas: 0 } },
  { spec: { unschedulable: true } },
];

function writesTo(inventory) {
  return inventory.kinds().flatMap((kind) =>
    inventory.view.all(kind).flatMap((trimmed) => {
      const before = untrimmed(trimmed);
      const write = { by: "user", kind, key: keyOf(before), before };
      const copy = withMetadata(before, { name: "copy", uid: "2", ownerReferences: undefined });
      return [
        { ...write, is: "deleted", object: before },
        { ...write, is: "created", object: copy, key: keyOf(copy), before: undefined },
        ...PATCHES.map((patch) => ({ ...write, is: "changed", object: mergePatch(before, patch), title: patch })),
      ];
    }),
  );
}

test.for(drawEstates(RUNS, SEED))(
  "a write that the guard passes without a fork loses nothing in one %#",
  async (drawn) => {
    const { cluster } = await buildEstate(drawn);
    const remote = RemoteCluster.fromKubeconfig({ kubeconfig: cluster.kubeconfig });
    await cluster.apply([workload("Deployment", "idle", barePodSpec()), object("v1", "ConfigMap", "idle")], {
      namespace: "a",
    });
    await cluster.settle();
    const watched = await Watched.of(remote, builtInTools(), silentLog);
    onTestFinished(() => {
      watched.close();
      remote.close();
      return cluster.close();
    });
    await watched.refresh();
    const screen = new Screen(watched.inventory, () => watched.installedTools());
    const judge = new Judge(watched.inventory, remote, 0);
    const passed = [];
    for (const write of writesTo(watched.inventory)) if (!(await screen.mayReachData(write))) passed.push(write);
    expect(passed.length).toBeGreaterThan(25);
    const size = Math.min(WRITES, passed.length);
    const [chosen] = fc.sample(fc.subarray(passed, { minLength: size, maxLength: size }), { numRuns: 1, seed: SEED });
    const losses = [];
    for (const write of chosen) {
      // The fork refuses what an API server would, such as a change to a field that is fixed.
      const ruling = await judge
        .rule({ write, isDryRun: true, signal: new AbortController().signal })
        .catch((error) => {
          if (!(error instanceof StatusError)) throw error;
        });
      for (const { name } of ruling ? [...ruling.refused, ...ruling.passed] : [])
        losses.push(`${write.kind.kind} ${write.key} ${write.is} ${JSON.stringify(write.title)}: ${name}`);
    }
    expect(losses).toEqual([]);
  },
);
