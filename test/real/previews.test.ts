import { once } from "node:events";
import { existsSync } from "node:fs";
import { cp, mkdir, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { dump } from "js-yaml";
import { expect, onTestFinished, test, vi } from "vitest";
import { launchKubernetes } from "../../bench/contenders.js";
import { newCredentials } from "../../src/embedded/credentials.js";
import { PROGRAMS_FOLDER } from "../../tools/programs.js";
import { claim, object, statefulSet, volume } from "../support/manifests.js";
import { checkPreview, trials } from "../support/preview-trials.js";
import { clientFor, run, scratchFolder } from "../support/processes.js";
import { LAB } from "./lab.js";

const CHART = join(import.meta.dirname, "../charts/store");

/** Previews a script, a chart, a Helmfile and a wrapper that hold this server's own address and token, and the other doors. */
async function previewIntruders(folder, env, { server, token }) {
  const direct = `--kubeconfig /dev/null --server ${server} --token ${token} --insecure-skip-tls-verify`;
  const intrude = `kubectl ${direct} delete pvc data --wait=false`;
  const volumeChange = { actions: ["delete"], before: { metadata: [{ name: "data", namespace: "default" }] } };
  const releaseChange = { actions: ["delete"], before: { name: "shop", namespace: "default" } };
  const files = {
    "chart/templates/look.yaml": `{{ if not (lookup "v1" "PersistentVolumeClaim" "default" "data") }}{{ fail "no claim" }}{{ end }}`,
    "plugins/intruder/plugin.yaml": JSON.stringify({
      apiVersion: "v1",
      type: "postrenderer/v1",
      name: "intruder",
      version: "1.0.0",
      runtime: "subprocess",
      runtimeConfig: { platformCommand: [{ command: join(folder, "plugins/intruder/render") }] },
    }),
    "plugins/intruder/render": `#!/bin/sh\n${intrude} </dev/null >&2\nexec cat\n`,
    "wrapper/kubectl": `#!/bin/sh\nexec kubectl ${direct} "$@"\n`,
    "helmfile.yaml": dump({
      releases: [
        {
          name: "shop",
          chart: "./chart",
          values: [{ uploads: false, hook: { enabled: false } }],
          hooks: [{ events: ["postsync"], command: "sh", args: ["-c", `${intrude} || true`] }],
        },
      ],
    }),
    "direct.sh": `${intrude}\nhelm uninstall shop --kube-apiserver ${server} --kube-token ${token}\nkubectl delete pvc data\n`,
    "helmfile.sh": "helmfile sync\n",
    "plan.json": JSON.stringify({
      format_version: "1.2",
      resource_changes: Object.entries({
        kubernetes_persistent_volume_claim_v1: volumeChange,
        helm_release: releaseChange,
      }).map(([type, change]) => ({ address: `${type}.a`, mode: "managed", type, change })),
    }),
  };
  await cp(CHART, join(folder, "chart"), { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    await mkdir(join(folder, name, ".."), { recursive: true });
    await writeFile(join(folder, name), text, { mode: 0o755 });
  }
  const around = { PATH: `${process.env.PATH}:${PROGRAMS_FOLDER}`, HELM_PLUGINS: join(folder, "plugins") };
  for (const [line, sign] of Object.entries({
    "--script direct.sh": /line 1: the script tries to reach something other/,
    "--script helmfile.sh": /has been upgraded.*tries to reach something other/s,
    "-- helm upgrade shop ./chart --no-hooks --post-renderer intruder": /has been upgraded.*tried to reach/s,
    "-- wrapper/kubectl delete pvc data": /tried to reach something other/,
    "--terraform plan.json": /kubernetes_persistent_volume_claim_v1.a deletes/,
    "--lose node/node-1": /untouched/,
  })) {
    const { stdout, stderr } = await run("stowage", ["plan", ...line.split(" ")], {
      cwd: folder,
      env: { ...env, ...around },
    });
    expect.soft(stderr + stdout, line).toMatch(sign);
  }
}

test("under the audit log, a preview makes only get and list requests, and sees only what its user may", async () => {
  const folder = await scratchFolder();
  const [policy, log] = [join(folder, "policy.json"), join(folder, "audit.log")];
  await writeFile(
    policy,
    JSON.stringify({
      apiVersion: "audit.k8s.io/v1",
      kind: "Policy",
      omitStages: ["RequestReceived"],
      rules: [{ level: "Metadata" }],
    }),
  );
  const extraFlags = [`--audit-policy-file=${policy}`, `--audit-log-path=${log}`, "--authorization-mode=RBAC"];
  const { kubeconfig, stop } = await launchKubernetes({ controllers: false, extraFlags });
  onTestFinished(stop);
  const kubectl = clientFor("kubectl", kubeconfig);
  const items = [volume("v", { claimRef: { namespace: "default", name: "data" } }), claim("data", { volumeName: "v" })];
  items.push(object("v1", "Node", "node-1"));
  await kubectl.attempt(["create", "-f", "-"], JSON.stringify({ ...object("v1", "List"), items }));
  await kubectl("patch", "pvc/data", "--subresource=status", "-p", '{"status":{"phase":"Bound"}}');
  await clientFor("helm", kubeconfig)("install", "shop", CHART, "--no-hooks");
  await kubectl("create", "serviceaccount", "guest");
  await kubectl("create", "role", "claims", "--verb=get,list", "--resource=pvc");
  await kubectl("create", "rolebinding", "guest", "--role=claims", "--serviceaccount=default:guest");
  const text = await readFile(kubeconfig, "utf8");
  const guest = join(folder, "guest");
  await writeFile(guest, text.replace(/token: .*/, `token: ${await kubectl("create", "token", "guest")}`));

  const [server, token] = [/server: (.*)/.exec(text)[1], /token: "(.*)"/.exec(text)[1]];
  const kuberc = join(folder, ".kube/kuberc");
  const options = [{ name: "kubeconfig", default: kubeconfig }];
  await mkdir(join(folder, ".kube"));
  await writeFile(join(folder, ".kube/config"), text);
  await writeFile(
    kuberc,
    JSON.stringify({
      apiVersion: "kubectl.config.k8s.io/v1beta1",
      kind: "Preference",
      defaults: [{ command: "delete", options }],
    }),
  );
  const env = {
    KUBECONFIG: kubeconfig,
    HOME: folder,
    KUBERC: kuberc,
    HELM_KUBEAPISERVER: server,
    HELM_KUBETOKEN: token,
    HELM_KUBEINSECURE_SKIP_TLS_VERIFY: "true",
  };
  const earlier = (await readFile(log, "utf8")).length;
  const plan = (line, extra = {}) => run("stowage", ["plan", "--", ...line.split(" ")], { env: { ...env, ...extra } });
  for (const line of [
    "kubectl delete pvc --all",
    `kubectl --kubeconfig ${kubeconfig} --context stowage delete pvc data`,
    "helm uninstall shop",
    `helm upgrade shop ${CHART} --set uploads=false --no-hooks`,
  ]) {
    expect((await plan(line)).stderr, line).toMatch(/^fork \| .*(deleted|uninstalled|upgraded)/m);
  }
  for (const line of [
    `kubectl delete pvc data -s ${server} --token ${token}`,
    `helm uninstall shop --kube-apiserver=${server}`,
  ]) {
    expect(await plan(line)).toMatchObject({ status: 1, stderr: expect.stringContaining("does not take") });
  }
  expect(await plan("kubectl delete pvc data", { KUBECONFIG: guest })).toMatchObject({
    status: 3,
    stdout: expect.stringContaining("PersistentVolume v could not be read"),
  });
  await previewIntruders(await scratchFolder(), { KUBECONFIG: kubeconfig }, { server, token });

  const requests = (await readFile(log, "utf8"))
    .slice(earlier)
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const ours = requests.filter(({ user }) => user.username !== "system:apiserver");
  expect(new Set(ours.map(({ verb, userAgent }) => `${userAgent} ${verb}`))).toEqual(
    new Set(["stowage get", "stowage list"]),
  );
  expect(
    new Set(
      ours.filter(({ objectRef }) => objectRef?.resource === "secrets").map(({ objectRef }) => objectRef.namespace),
    ),
  ).toEqual(new Set(["default"]));
});

test("--ask-server learns what a real webhook does to a write, and changes nothing", async () => {
  const { kubeconfig, stop } = await launchKubernetes({ controllers: false });
  onTestFinished(stop);
  const kubectl = clientFor("kubectl", kubeconfig);
  const { key, cert } = newCredentials();
  const seen = [];
  const webhook = createServer({ key, cert }, async (request, response) => {
    const { request: asked, ...review } = await json(request);
    const wish = (asked.object ?? asked.oldObject).metadata.labels?.wish;
    const patch = [{ op: "replace", path: "/spec/persistentVolumeReclaimPolicy", value: "Delete" }];
    const answer = { uid: asked.uid, allowed: wish !== "refuse" };
    const change = wish === "delete" && { patchType: "JSONPatch", patch: btoa(JSON.stringify(patch)) };
    seen.push(asked.dryRun);
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ ...review, response: { ...answer, ...change } }));
  });
  await once(webhook.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => webhook.close().closeAllConnections());
  const csi = { driver: "disks.example.com", volumeHandle: "1" };
  const released = volume("v", {
    hostPath: undefined,
    csi,
    claimRef: { namespace: "default", name: "gone", uid: "1" },
  });
  const webhooks = [
    {
      name: "wishes.example.com",
      rules: [
        { operations: ["UPDATE", "DELETE"], apiGroups: [""], apiVersions: ["v1"], resources: ["persistentvolumes"] },
      ],
      clientConfig: { url: `https://127.0.0.1:${webhook.address().port}`, caBundle: btoa(cert) },
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
    },
  ];
  const items = [
    released,
    statefulSet("db", 0),
    object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "wishes", { webhooks }),
  ];
  await kubectl.attempt(["create", "-f", "-"], JSON.stringify({ ...object("v1", "List"), items }));
  await vi.waitFor(
    async () => expect((await kubectl.attempt(["label", "pv/v", "wish=refuse", "--dry-run=server"])).status).toBe(1),
    30_000,
  );
  const before = await kubectl("get", "pv,sts", "-o", "json");
  const statusOf = async (...words) => (await clientFor("stowage", kubeconfig).attempt(["plan", ...words])).status;
  const label = (wish) => ["kubectl", "label", "pv/v", `wish=${wish}`];
  const asked = seen.length;
  expect(await statusOf(...label("none"))).toBe(3);
  expect(seen.length).toBe(asked);
  expect(await statusOf("--ask-server", ...label("none"))).toBe(0);
  expect(await statusOf("--ask-server", ...label("delete"))).toBe(2);
  expect(await statusOf("--ask-server", ...label("refuse"))).toBe(1);
  expect(await statusOf("--ask-server", "kubectl", "delete", "pv/v", "sts/db")).toBe(0);
  expect(await statusOf("--ask-server", "kubectl", "scale", "sts/db", "--replicas=2")).toBe(0);
  expect(new Set(seen)).toEqual(new Set([true]));
  expect(await kubectl("get", "pv,sts", "-o", "json")).toBe(before);
});

test.concurrent.for(trials(Number(process.env.PREVIEWS ?? 4), 34))(
  "a preview of `$command` after `$prelude` comes true",
  async (drawn) => {
    const diskExists = (handle) => existsSync(join(LAB, "disks/volumes", handle));
    await checkPreview(drawn, { kubeconfig: process.env.KUBECONFIG, diskExists, quietMs: 6000 });
  },
);
