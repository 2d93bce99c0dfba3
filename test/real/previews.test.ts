import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launchKubernetes } from "../../bench/contenders.js";
import { claim, object, volume } from "../support/manifests.js";
import { checkPreview, trials } from "../support/preview-trials.js";
import { clientFor, run, scratchFolder } from "../support/processes.js";
import { LAB } from "./lab.js";

const CHART = join(import.meta.dirname, "../charts/store");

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

test.concurrent.for(trials(Number(process.env.PREVIEWS ?? 4), 34))(
  "a preview of `$command` after `$prelude` comes true",
  async (drawn) => {
    const diskExists = (handle) => existsSync(join(LAB, "disks/volumes", handle));
    await checkPreview(drawn, { kubeconfig: process.env.KUBECONFIG, diskExists, quietMs: 6000 });
  },
);
