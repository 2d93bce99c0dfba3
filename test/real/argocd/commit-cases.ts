import { claim, object, podUsing, statefulSet, withMetadata, workload } from "../../support/objects.js";
import { application, chartNamed, RESOURCES_FINALIZER, yamlOf } from "../../support/repositories.js";
import { CLASS, diceFor } from "./cases.js";

/* One random repository with its Application, and one commit to it. */

const OPTIONS = "argocd.argoproj.io/sync-options";
const WAVE = "argocd.argoproj.io/sync-wave";
const MARKS = [
  ...Array(9).fill({}),
  ...["Prune=false", "Prune=confirm", "Delete=false", "PruneLast=true"].map((value) => ({ [OPTIONS]: value })),
  { "helm.sh/resource-policy": "keep" },
  { "argocd.argoproj.io/compare-options": "IgnoreExtraneous" },
  { [WAVE]: "-1" },
];
/** Argo CD cannot compare for ServerSideApply by the schema that the embedded cluster serves. */
const SYNC_OPTIONS = [...Array(4).fill([]), ["PruneLast=true"], ["ApplyOutOfSyncOnly=true"]];
const STYLES = ["folder", "kustomize", "helm", "two sources", "app of apps", "set of apps"];

const without = (name) => (state) => delete state.parts[name];
const annotating = (name, annotations) => (state) => Object.assign(state.parts[name].annotations, annotations);

/** Each alters what the repository declares. */
const EDITS = {
  "new image": (state) => Object.assign(state, { image: "app:2" }),
  "remove a claim": without("old"),
  "remove a claim and its user": (state) => ["pages", "web"].map((name) => without(name)(state)),
  "remove a claim in use": without("pages"),
  "remove the set": without("db"),
  "remove the namespace": without("home"),
  "remove everything": (state) => Object.assign(state, { parts: {} }),
  "add a prefix": (state) => Object.assign(state, { prefix: "new-" }),
  "scale down": (state) => Object.assign(state, { replicas: 1 }),
  "delete when scaled, and scale down": (state) =>
    Object.assign(state, { replicas: 1, policy: { ...state.policy, whenScaled: "Delete" } }),
  "change an access mode": (state) => Object.assign(state, { mode: "ReadWriteOncePod" }),
  "change an access mode by force": (state) => {
    annotating("old", { [OPTIONS]: "Force=true" })(state);
    state.mode = "ReadWriteOncePod";
  },
  "replace a claim by force": annotating("old", { [OPTIONS]: "Force=true,Replace=true" }),
  "replace the set by force": annotating("db", { [OPTIONS]: "Force=true,Replace=true" }),
  "make a claim a hook": (state) => {
    annotating("old", { "argocd.argoproj.io/hook": "PreSync" })(state);
    state.image = "app:2";
  },
};

function manifestsOf({ parts, prefix, replicas, policy, image, mode }, name) {
  const inClass = { storageClassName: CLASS };
  const web = podUsing(`${prefix}pages`);
  const all = {
    home: object("v1", "Namespace", name),
    settings: object("v1", "ConfigMap", `${prefix}settings`, { data: { image } }),
    pages: claim(`${prefix}pages`, inClass),
    old: claim(`${prefix}old`, { ...inClass, accessModes: [mode] }),
    web: workload("Deployment", `${prefix}web`, { ...web, containers: [{ ...web.containers[0], image }] }),
    db: statefulSet(`${prefix}db`, replicas, { persistentVolumeClaimRetentionPolicy: policy }, inClass),
  };
  return Object.entries(parts).map(([part, { annotations }]) => [part, withMetadata(all[part], { annotations })]);
}

/** The files under `app/`, and for two sources the values beside it. */
function filesOf(style, state, name) {
  const { prefix, replicas, image } = state;
  const placed = (folder, manifests) => manifests.map(([part, manifest]) => [`${folder}/${part}.yaml`, manifest]);
  const keep = { "app/README.md": "The shop.\n" };
  if (style === "kustomize") {
    const manifests = manifestsOf({ ...state, prefix: "" }, name);
    const kustomization = { namePrefix: prefix, resources: manifests.map(([part]) => `${part}.yaml`) };
    return { ...Object.fromEntries(placed("app", manifests)), "app/kustomization.yaml": kustomization };
  }
  if (style !== "helm" && style !== "two sources")
    return { ...keep, ...Object.fromEntries(placed("app", manifestsOf(state, name))) };
  const templates = manifestsOf({ ...state, prefix: "PREFIX-", replicas: "REPLICAS", image: "IMAGE" }, name).map(
    ([part, manifest]) => [part, yamlOf(manifest).replace(/(PREFIX)-|(REPLICAS|IMAGE)/g, "{{ .Values.$1$2 }}")],
  );
  return {
    ...Object.fromEntries(placed("app/templates", templates)),
    "app/Chart.yaml": chartNamed("shop"),
    [style === "helm" ? "app/values.yaml" : "values/live.yaml"]: { PREFIX: prefix, REPLICAS: replicas, IMAGE: image },
  };
}

function setOfApps(app, repoURL, preserves) {
  const { name, namespace } = app.metadata;
  const template = { metadata: { name }, spec: { ...app.spec, source: { ...app.spec.source, path: "{{path}}" } } };
  const spec = {
    generators: [{ git: { repoURL, revision: "main", directories: [{ path: "ap*" }] } }],
    template,
    syncPolicy: { preserveResourcesOnDeletion: preserves },
  };
  return withMetadata(object("argoproj.io/v1alpha1", "ApplicationSet", name, { spec }), { namespace });
}

export function commitCaseOf(seed, repoURL) {
  const { pick, oneIn } = diceFor(seed);
  const [name, style] = [`case-${seed}`, pick(STYLES)];
  const isNested = style.endsWith("apps");
  const kind = isNested && oneIn(3) ? "remove the Application" : pick(Object.keys(EDITS));
  const names = ["settings", "pages", "old", "web", "db", ...(kind === "remove the namespace" ? ["home"] : [])];
  const before = {
    parts: Object.fromEntries(names.map((part) => [part, { annotations: { ...pick(MARKS) } }])),
    policy: { whenDeleted: pick(["Retain", "Delete"]), whenScaled: pick(["Retain", "Delete"]) },
    ...{ prefix: "", replicas: 2, image: "app:1", mode: "ReadWriteOnce" },
  };
  // A pod that comes before its claim would never be healthy.
  delete before.parts.web.annotations[WAVE];
  const after = structuredClone(before);
  EDITS[kind]?.(after);

  const ignoresReplicas = kind.includes("scale down") && oneIn(3);
  // Argo CD drops what is empty or false, and a parent that still says it would stay out of sync.
  const switches = Object.entries({ prune: !oneIn(6), selfHeal: oneIn(2), allowEmpty: oneIn(2) });
  const automated = !isNested && oneIn(5) ? undefined : Object.fromEntries(switches.filter(([, isOn]) => isOn));
  const respects = ignoresReplicas && oneIn(2) ? ["RespectIgnoreDifferences=true"] : [];
  const source = { repoURL, targetRevision: "main", path: "app" };
  const sources = [
    { ...source, helm: { valueFiles: ["$values/values/live.yaml"] } },
    { repoURL, targetRevision: "main", ref: "values" },
  ];
  const syncOptions = [...pick(SYNC_OPTIONS), ...respects];
  const spec = {
    ...(style === "two sources" ? { source: undefined, sources } : { source }),
    syncPolicy: { automated, syncOptions: syncOptions.length > 0 ? syncOptions : undefined },
    ignoreDifferences: ignoresReplicas
      ? [{ group: "apps", kind: "StatefulSet", jsonPointers: ["/spec/replicas"] }]
      : undefined,
  };
  const app = application(name, undefined, spec, oneIn(4) ? [] : [RESOURCES_FINALIZER]);
  const parent = application(
    `${name}-parent`,
    { ...source, path: "list" },
    { destination: { ...app.spec.destination, namespace: "argocd" } },
  );
  const list = (...apps) => style === "app of apps" && { "list/all.yaml": [object("v1", "ConfigMap", name), ...apps] };
  const isRemoved = kind === "remove the Application";
  const base = { "README.md": "Manifests.\n", ...filesOf(style, before, name), ...list(app) };
  const files = isRemoved && style === "set of apps" ? {} : filesOf(style, after, name);
  const head = { "README.md": base["README.md"], ...files, ...(isRemoved ? list() : list(app)) };
  const root = { "app of apps": parent, "set of apps": setOfApps(app, repoURL, oneIn(4)) }[style] ?? app;
  return {
    name,
    kind,
    command: [style, JSON.stringify(spec.syncPolicy)],
    base,
    change: { ...Object.fromEntries(Object.keys(base).map((path) => [path, null])), ...head },
    // One that is synced by hand needs its first sync.
    made: [
      object("v1", "Namespace", name),
      automated ? root : { ...root, operation: { sync: { syncOptions: spec.syncPolicy.syncOptions } } },
    ],
    syncByHand: automated ? undefined : { sync: { prune: true, syncOptions: spec.syncPolicy.syncOptions } },
  };
}
