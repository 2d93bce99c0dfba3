import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { launchKubernetes } from "../../bench/contenders.js";
import { checkoutWith, gistOf } from "../support/checkouts.js";
import { claim, object, volume, withMetadata } from "../support/objects.js";
import { definitionOf } from "../support/previews.js";
import { clientFor, run, scratchFolder } from "../support/processes.js";
import { application, chartNamed, REPOSITORY, writeFiles, yamlOf } from "../support/repositories.js";

const RBAC = join(import.meta.dirname, "../../examples/pull-requests/rbac.yaml");

test("under the example's RBAC and the audit log, a preview from git only gets and lists, whatever its chart tries", async () => {
  const folder = await scratchFolder();
  const [policy, log, reader] = ["policy.yaml", "audit.log", "reader"].map((name) => join(folder, name));
  writeFiles(folder, {
    "policy.yaml": { apiVersion: "audit.k8s.io/v1", kind: "Policy", rules: [{ level: "Metadata" }] },
  });
  const extraFlags = [`--audit-policy-file=${policy}`, `--audit-log-path=${log}`, "--authorization-mode=RBAC"];
  const { kubeconfig, stop } = await launchKubernetes({ controllers: false, extraFlags });
  onTestFinished(stop);
  const kubectl = clientFor("kubectl", kubeconfig);
  const create = (...items) => {
    writeFiles(folder, { "items.yaml": items });
    return kubectl("create", "-f", join(folder, "items.yaml"));
  };
  const data = claim("data", { volumeName: "v" });
  const csi = { driver: "disks.example.com", volumeHandle: "v" };
  await create(
    ...["argocd", "shop"].map((name) => object("v1", "Namespace", name)),
    definitionOf("Application", "argoproj.io"),
    withMetadata(object("v1", "Secret", "key", { stringData: { key: "made-up" } }), { namespace: "shop" }),
    withMetadata(data, {
      namespace: "shop",
      annotations: { "argocd.argoproj.io/tracking-id": "shop:/PersistentVolumeClaim:shop/data" },
    }),
    volume("v", {
      hostPath: undefined,
      csi,
      persistentVolumeReclaimPolicy: "Delete",
      claimRef: { namespace: "shop", name: "data" },
    }),
  );
  await kubectl("apply", "-f", RBAC);
  await create({ ...application("shop", { path: "shop" }), apiVersion: "argoproj.io/v1" });
  const text = await readFile(kubeconfig, "utf8");
  await writeFile(
    reader,
    text.replace(/token: .*/, `token: ${await kubectl("create", "token", "stowage-plan", "-n", "stowage-plan")}`),
  );
  const [server, token] = [/server: (.*)/.exec(text)[1], /token: "(.*)"/.exec(text)[1]];
  const env = {
    KUBECONFIG: reader,
    HELM_KUBEAPISERVER: server,
    HELM_KUBETOKEN: token,
    HELM_KUBEINSECURE_SKIP_TLS_VERIFY: "true",
  };
  const base = {
    "shop/Chart.yaml": chartNamed("shop"),
    "shop/templates/data.yaml": data,
    "shop/templates/settings.yaml": yamlOf(object("v1", "ConfigMap", "settings")),
  };
  const plan = async (change) => {
    const words = [
      "plan",
      "--gitops",
      await checkoutWith(base, change),
      "--repo",
      REPOSITORY,
      "--base=HEAD",
      "-o",
      "json",
    ];
    const { stdout, stderr } = await run("stowage", words, { env });
    expect(stdout, stderr).not.toBe("");
    return gistOf(JSON.parse(stdout));
  };

  const earlier = (await readFile(log, "utf8")).length;
  expect(await plan({ "shop/templates/data.yaml": null })).toEqual({ "shop/data": "destroyed" });
  const prying = '{{ fail (printf "found %d" (len (lookup "v1" "Secret" "shop" "key"))) }}';
  expect(await plan({ "shop/templates/pry.yaml": prying })).toEqual({ doubts: expect.stringContaining("found 0") });
  const dependencies = [{ name: "api", version: "1.0.0", repository: server }];
  expect(await plan({ "shop/Chart.yaml": { ...chartNamed("shop"), dependencies } })).toEqual({
    doubts: expect.stringContaining("outside the repository"),
  });
  // Helm fetches a schema that a chart refers to, so only the sandbox stands in its way.
  expect(await plan({ "shop/values.schema.json": JSON.stringify({ $ref: `${server}/version` }) })).toEqual({
    doubts: expect.stringContaining("connection refused"),
  });

  const requests = (await readFile(log, "utf8"))
    .slice(earlier)
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .filter(({ user }) => user.username !== "system:apiserver");
  expect(new Set(requests.map(({ verb, userAgent }) => `${userAgent} ${verb}`))).toEqual(
    new Set(["stowage get", "stowage list"]),
  );
  const refused = requests.filter(({ responseStatus }) => responseStatus?.code === 403);
  expect(refused.map(({ requestURI }) => requestURI)).toEqual([]);
});
