import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { installGuard, launchSaved } from "../../bench/guarded-cluster.js";
import { Jobs, Pods } from "../../src/kube/kinds.js";
import { keyOf } from "../../src/kube/metadata.js";
import { clientFor } from "../support/processes.js";

/* The estate in a kube-apiserver of its own, on loopback. Its drivers and operators do not exist, so no controller runs. */

const ESTATE = join(import.meta.dirname, "../estate");
const COMMANDS = JSON.parse(readFileSync(join(ESTATE, "commands.json"), "utf8"));
const SNAPSHOT_DEFINITIONS = join(import.meta.dirname, "../../charts/stowage/snapshot-definitions.yaml");
let [real, guard] = [undefined, undefined];

/** Ends the pods and jobs that a drain or a hook waits for. */
async function playKubelet({ client }) {
  await client.follow(Pods, ({ type, object }) => {
    if (type !== "MODIFIED" || !object.metadata.deletionTimestamp) return;
    const stopped = { type: "merge", body: { status: { phase: "Succeeded" } } };
    client
      .patch(Pods, keyOf(object), stopped, { subresource: "status" })
      .then(() => client.delete(Pods, keyOf(object), { gracePeriodSeconds: 0 }))
      .catch(() => {});
  });
  await client.follow(Jobs, ({ type, object }) => {
    if (type !== "ADDED") return;
    const now = object.metadata.creationTimestamp;
    const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
    const status = { conditions, startTime: now, completionTime: now, succeeded: 1 };
    void client.patch(Jobs, keyOf(object), { type: "merge", body: { status } }, { subresource: "status" });
  });
}

beforeAll(async () => {
  real = await launchSaved([join(ESTATE, "estate.mjs")]);
  // The estate has snapshots, and leaves their definitions out.
  const kubectl = clientFor("kubectl", real.kubeconfig);
  await kubectl("apply", "-f", SNAPSHOT_DEFINITIONS);
  await kubectl("wait", "--for=condition=Established", "-f", SNAPSHOT_DEFINITIONS);
  guard = await installGuard(real);
  await playKubelet(real);
});
afterAll(async () => {
  await guard?.stop();
  await real?.stop();
});

// A refused kubectl leaves the estate as it was. Helm goes on to delete the rest of its release, so that comes last.
const turnOf = ({ truth, command }) => (truth === "harmless" ? 1 : command[0] === "helm" ? 2 : 0);

test.for(COMMANDS.toSorted((a, b) => turnOf(a) - turnOf(b)))("$name is $truth", async ({ command, stdin, truth }) => {
  const [program, ...words] = command.map((word) => (word.startsWith("charts/") ? join(ESTATE, word) : word));
  // Nothing here lifts an operator's finalizer.
  if (words.includes("delete")) words.push("--wait=false");
  // Helm gives the reason for a failed uninstall only when it debugs.
  if (program === "helm") words.push("--debug");
  const { status, stderr } = await clientFor(program, real.kubeconfig).attempt(words, stdin);
  if (truth === "harmless") {
    expect(status, stderr).toBe(0);
    expect(stderr).not.toContain("stowage guard");
  } else {
    expect(stderr).toContain("denied the request: this would lose data with no way back");
    expect(status).not.toBe(0);
  }
});

test("every request was judged, under the chart's own RBAC", async () => {
  expect(await guard.page("/metrics")).not.toMatch(/^stowage_guard_(failed_open_total|resource_unread)\S* [1-9]/m);
  expect(await guard.log()).not.toMatch(/"level":"(warn|error)"/);
});
