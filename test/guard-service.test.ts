import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { load, loadAll } from "js-yaml";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../bench/contenders.js";
import { KUBERNETES } from "../src/guard/requesters.js";
import { startCluster } from "../src/index.js";
import { selfSignedCertificate } from "../src/kube/certificate.js";
import { builtInTools } from "../src/tools/toolbox.js";
import { claim, object, storageClass } from "./support/objects.js";
import { run, scratchFolder } from "./support/processes.js";
import { eventually } from "./support/site.js";

const CHART = join(import.meta.dirname, "../charts/stowage-protect");

async function serving(kubeconfig, ...flags) {
  const port = await freePort();
  const words = ["guard", "--address=127.0.0.1", `--port=${port}`, ...flags];
  const child = spawn("stowage", words, { stdio: "ignore", env: { ...process.env, KUBECONFIG: kubeconfig } });
  const closed = once(child, "close");
  onTestFinished(() => child.kill("SIGKILL") && closed);
  return { port, stop: () => child.kill("SIGTERM") && closed };
}

async function send(options, body = undefined) {
  const [reply] = await once(request({ host: "127.0.0.1", agent: false, ...options }).end(body), "response");
  return { status: reply.statusCode, body: await text(reply) };
}

function deletionOf(oldObject) {
  const resource = { group: "", version: "v1", resource: "persistentvolumeclaims" };
  const request = { uid: "7", operation: "DELETE", resource, namespace: "default", name: "data", oldObject };
  return JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request });
}

describe("stowage guard", () => {
  test("publishes a certificate of its own, gets ready, and refuses over TLS", async () => {
    const cluster = await startCluster();
    onTestFinished(cluster.close);
    const clientConfig = { service: { name: "guard", namespace: "stowage" } };
    const webhooks = [
      { name: "data.guard.stowage", admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig },
    ];
    await cluster.apply([
      storageClass("now"),
      claim("data", { storageClassName: "now" }),
      object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", { webhooks }),
    ]);
    await cluster.settle();
    const { port, stop } = await serving(cluster.kubeconfig, "--webhook-configuration=guard");
    const ask = async (method, path, body = undefined) => {
      const { caBundle } = (await cluster.get("validatingwebhookconfiguration/guard")).webhooks[0].clientConfig;
      return send({ port, servername: "guard.stowage.svc", ca: atob(caBundle), method, path }, body);
    };
    await eventually(async () => expect(await ask("GET", "/readyz")).toMatchObject({ status: 200 }));
    const { body } = await ask("POST", "/validate?timeout=30s", deletionOf(await cluster.get("pvc/data")));
    expect(JSON.parse(body).response).toMatchObject({ uid: "7", allowed: false, status: { code: 403 } });
    expect(await stop()).toEqual([0, null]);
  });

  test("serves a certificate from files, and fails open while it cannot read the cluster", async () => {
    const folder = await scratchFolder();
    const clusters = [{ name: "c", cluster: { server: `http://127.0.0.1:${await freePort()}` } }];
    const contexts = [{ name: "c", context: { cluster: "c" } }];
    const files = {
      ...selfSignedCertificate(),
      config: JSON.stringify({ clusters, contexts, "current-context": "c" }),
    };
    for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
    const { port } = await serving(join(folder, "config"), `--tls-cert=${folder}/cert`, `--tls-key=${folder}/key`);
    const ask = (method, path, body = undefined) => send({ port, ca: files.cert, method, path }, body);
    await eventually(async () => expect(await ask("GET", "/readyz")).toMatchObject({ status: 503 }));
    const { response } = JSON.parse((await ask("POST", "/validate", deletionOf(claim("data")))).body);
    expect(response).toMatchObject({ allowed: true, warnings: [expect.stringContaining("not checked")] });
    expect((await ask("GET", "/metrics")).body).toContain('failed_open_total{reason="not-ready"} 1');
  });

  test.for([
    ["--tls-cert=a.pem", "go together"],
    ["--port=http", "not a port"],
  ])("says what is wrong with %s", async ([flag, why]) => {
    const { status, stderr } = await run("stowage", ["guard", flag]);
    expect([status, stderr]).toEqual([1, expect.stringContaining(why)]);
  });
});

describe("the chart", () => {
  const rules = load(readFileSync(join(CHART, "guard-rules.yaml"), "utf8"));

  test("has the API server skip the same users as the guard does", () => {
    const accounts = rules.systemAccounts.map((name) => `system:serviceaccount:kube-system:${name}`);
    expect([...rules.systemUsers, ...accounts, "system:node:*"].sort()).toEqual(KUBERNETES.toSorted());
  });

  test("shows the guard each described tool that can cost data", () => {
    const groups = builtInTools().flatMap((tool) => tool.groups.filter((group) => !tool.isHarmless(`Any.${group}`)));
    expect(rules.toolGroups).toEqual(expect.arrayContaining(groups));
  });

  test("fails open, skips its own namespace, and lets the guard read no Secret", async () => {
    const { stdout } = await run("helm", [
      "template",
      "protect",
      CHART,
      "-n",
      "own",
      "--set=prometheusOperator.enabled=true",
    ]);
    const named = (kind) => loadAll(stdout).find((each) => each?.kind === kind && each.metadata.name.endsWith("guard"));
    const { webhooks } = named("ValidatingWebhookConfiguration");
    expect(webhooks.map(({ failurePolicy }) => failurePolicy)).toEqual(["Ignore", "Ignore"]);
    expect(webhooks[0].namespaceSelector.matchExpressions).toMatchObject([{ operator: "NotIn", values: ["own"] }]);
    const core = named("ClusterRole").rules.filter(({ apiGroups }) => apiGroups.includes(""));
    expect(core.flatMap(({ resources }) => resources).filter((name) => ["*", "secrets"].includes(name))).toEqual([]);
    expect(stdout).toContain("StowageGuardFailingOpen");
  });
});
