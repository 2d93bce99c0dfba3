import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { join } from "node:path";
import { object, storageClass, withMetadata, workload } from "../../support/objects.js";
import { clientFor } from "../../support/processes.js";
import { CLASS } from "./cases.js";

/* Argo CD's own controllers and repository server. The ports are fixed, since the network namespace is ours. */

const [REDIS, REPOSITORIES] = ["127.0.0.1:6379", "127.0.0.1:43001"];

function definition(kind) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const subresources = kind === "ApplicationSet" ? { status: {} } : undefined;
  const versions = [{ name: "v1alpha1", served: true, storage: true, schema, subresources }];
  return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", `${plural}.argoproj.io`, {
    spec: { group: "argoproj.io", scope: "Namespaced", names: { kind, plural }, versions },
  });
}

function installation(method) {
  const everything = {
    sourceRepos: ["*"],
    destinations: [{ server: "*", namespace: "*" }],
    clusterResourceWhitelist: [{ group: "*", kind: "*" }],
  };
  return [
    object("v1", "ConfigMap", "argocd-cm", { data: { "application.resourceTrackingMethod": method } }),
    // A preview tells the version from the controller's image.
    workload(
      "StatefulSet",
      "argocd-application-controller",
      { containers: [{ name: "main", image: "argoproj/argocd:v3.4.0" }] },
      { replicas: 0 },
    ),
    object("v1", "Secret", "argocd-secret", { stringData: { "server.secretkey": "made-up" } }),
    object("argoproj.io/v1alpha1", "AppProject", "default", { spec: everything }),
  ].map((each) => withMetadata(each, { namespace: "argocd", labels: { "app.kubernetes.io/part-of": "argocd" } }));
}

/** Starts programs that write to one log, and ends them all. */
export function processesIn(folder) {
  const log = openSync(join(folder, "log"), "a");
  const children = [];
  return {
    start(file, words, env = {}, output = log) {
      const child = spawn(file, words, { env: { ...process.env, ...env }, stdio: ["ignore", output, log] });
      children.push({ child, exited: once(child, "exit") });
      return children.at(-1);
    },
    async stop() {
      for (const { child } of children) child.kill("SIGKILL");
      await Promise.all(children.map(({ exited }) => exited));
    },
  };
}

/** Gives a function that applies objects to that cluster. */
export async function startArgoCd({ start }, { kubeconfig, folder, method, periodSeconds = 15 }) {
  const kubectl = clientFor("kubectl", kubeconfig);
  const apply = async (items) => {
    const { status, stderr } = await kubectl.attempt(
      ["apply", "-f", "-"],
      JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    );
    if (status !== 0) throw new Error(stderr);
  };
  await apply([
    ...["Application", "ApplicationSet", "AppProject"].map(definition),
    object("v1", "Namespace", "argocd"),
  ]);
  await kubectl(
    "wait",
    "--for=condition=Established",
    "crd",
    ...["applications", "applicationsets", "appprojects"].map((name) => `${name}.argoproj.io`),
  );
  await apply(installation(method));
  const env = {
    KUBECONFIG: kubeconfig,
    TMPDIR: folder,
    ARGOCD_FAKE_IN_CLUSTER: "true",
    // On a busy machine its cache has been seen to miss claims until it next lists them.
    ARGOCD_CLUSTER_CACHE_WATCH_RESYNC_DURATION: "45s",
    ARGOCD_GPG_ENABLED: "false",
    ARGOCD_SSH_DATA_PATH: folder,
    ARGOCD_TLS_DATA_PATH: folder,
    ARGOCD_PLUGINSOCKFILEPATH: folder,
  };
  const part = (name, flags) =>
    start("argocd", ["--redis", REDIS, ...flags.split(" ")], { ...env, ARGOCD_BINARY_NAME: name });
  start("redis-server", ["--bind", "127.0.0.1", "--save", "", "--dir", folder]);
  part(
    "argocd-repo-server",
    "--address 127.0.0.1 --port 43001 --metrics-address 127.0.0.1 --metrics-port 43002 --disable-tls",
  );
  part(
    "argocd-application-controller",
    `--namespace argocd --repo-server ${REPOSITORIES} --repo-server-plaintext --metrics-port 43003 --app-resync ${periodSeconds} --app-resync-jitter 0 --operation-processors 3 --status-processors 5`,
  );
  start(
    "argocd",
    `--namespace argocd --argocd-repo-server ${REPOSITORIES} --repo-server-plaintext --metrics-addr 127.0.0.1:43004 --probe-addr 127.0.0.1:43005 --webhook-addr 127.0.0.1:43006`.split(
      " ",
    ),
    { ...env, ARGOCD_BINARY_NAME: "argocd-applicationset-controller" },
  );
  return apply;
}

/** The same, on an embedded cluster of its own. */
export async function withArgoCd(folder, settings, use) {
  const kubeconfig = join(folder, "cluster/kubeconfig");
  const processes = processesIn(folder);
  try {
    const { child, exited } = processes.start("stowage", ["up", "--dir", join(folder, "cluster")], {}, "pipe");
    await Promise.race([once(child.stdout, "data"), exited]);
    child.stdout.resume();
    const apply = await startArgoCd(processes, { kubeconfig, folder, ...settings });
    await apply([storageClass(CLASS, { parameters: { zonal: "false" } })]);
    return await use({ kubectl: clientFor("kubectl", kubeconfig), apply, stowage: clientFor("stowage", kubeconfig) });
  } finally {
    await processes.stop();
  }
}
