import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { claim, object, podUsing, statefulSet, withMetadata, workload } from "../../support/objects.js";

/* One random Application with its namespace, and one command against it. */

export const CLASS = "at-once";
const FINALIZER = "resources-finalizer.argocd.argoproj.io";
const OPTIONS = "argocd.argoproj.io/sync-options";
const SERVER = "https://kubernetes.default.svc";
const MARKS = [
  ...Array(6).fill({}),
  ...["Delete=false", "Delete=confirm", "Prune=false", "Prune=confirm", "Prune=false,Delete=false"].map((value) => ({
    [OPTIONS]: value,
  })),
  { "helm.sh/resource-policy": "keep" },
  { "argocd.argoproj.io/compare-options": "IgnoreExtraneous" },
];
const COMMANDS = [
  ...Array(5).fill("delete"),
  ...Array(2).fill(["delete parent", "turn on prune", "sync", "mark a claim", "scale up"]).flat(),
  ...["delete the set", "move", "change path", "refresh", "replace by force"],
];

function application(name, repository, path, namespace, finalizer, syncPolicy) {
  const spec = {
    project: "default",
    source: { repoURL: repository, path, targetRevision: "main" },
    destination: { server: SERVER, namespace },
    syncPolicy,
  };
  return withMetadata(object("argoproj.io/v1alpha1", "Application", name, { spec }), {
    namespace: "argocd",
    finalizers: finalizer ? [finalizer] : undefined,
  });
}

export function diceFor(seed) {
  const random = xoroshiro128plus(seed);
  // The first numbers of neighbouring seeds are alike.
  random.jump();
  const pick = (choices) => choices[uniformInt(random, 0, choices.length - 1)];
  const oneIn = (count) => uniformInt(random, 1, count) === 1;
  return { pick, oneIn };
}

export function caseOf(seed, method, repository) {
  const { pick, oneIn } = diceFor(seed);
  const name = `case-${seed}`;
  const kind = pick(COMMANDS);
  const inClass = { storageClassName: CLASS };
  const marked = (manifest) => withMetadata(manifest, { annotations: pick(MARKS) });
  const policy = { whenDeleted: pick(["Retain", "Delete"]), whenScaled: pick(["Retain", "Delete", "Delete"]) };
  const plainSet = statefulSet(
    "db",
    pick([1, 1, undefined]),
    { persistentVolumeClaimRetentionPolicy: policy },
    inClass,
  );
  // Charts put this label into a set's selector, from where it reaches the claims.
  if (oneIn(2)) plainSet.spec.selector.matchLabels["app.kubernetes.io/instance"] = name;
  const set = marked(plainSet);
  const [pages, old] = [marked(claim("pages", inClass)), marked(claim("old", inClass))];
  const staying = [
    object("v1", "ConfigMap", "settings"),
    pages,
    ...(oneIn(2) ? [workload("Deployment", "web", podUsing(pick(["pages", "old"])))] : []),
    ...(oneIn(4) ? [marked(object("v1", "Namespace", name))] : []),
  ];
  const hasStrays = ["turn on prune", "sync"].includes(kind) || (kind === "delete" && oneIn(3));
  const first = [...staying, set, old];
  const second = hasStrays ? [...staying, ...(oneIn(2) ? [set] : [])] : first;
  const isManual = ["sync", "replace by force"].includes(kind) || (kind === "delete" && oneIn(3));
  const automated = isManual ? undefined : { prune: !hasStrays && !oneIn(4), selfHeal: !oneIn(3) };
  const syncOptions = kind === "delete" && oneIn(8) ? ["Delete=false"] : [];
  const finalizers = [FINALIZER, FINALIZER, `${FINALIZER}/background`, `${FINALIZER}/foreground`, undefined];
  const finalizer = pick(finalizers);
  const settled = application(name, repository, `${name}/second`, name, finalizer, { automated, syncOptions });
  const parent = application(`${name}-parent`, repository, `${name}/apps`, "argocd", pick(finalizers), {
    automated: {},
  });
  const patch = (body) => ["patch", "application", name, "-n", "argocd", "--type=merge", "-p", JSON.stringify(body)];
  const stray = pick(["loose", "loose", "loose", "data-db-0"]);
  const id = `${name}:/PersistentVolumeClaim:${name}/${oneIn(4) ? "pages" : stray}`;
  const marks = {
    annotation: ["annotate", `argocd.argoproj.io/tracking-id=${id}`],
    label: ["label", `app.kubernetes.io/instance=${name}`],
  };
  const [verb, mark] = marks[oneIn(5) ? pick(Object.keys(marks)) : method];
  const commands = {
    delete: ["delete", "application", name, "-n", "argocd", "--wait=false"],
    "delete parent": ["delete", "application", parent.metadata.name, "-n", "argocd", "--wait=false"],
    "turn on prune": patch({ spec: { syncPolicy: { automated: { prune: true } } } }),
    sync: patch({ operation: { sync: { prune: !oneIn(4) } } }),
    "replace by force": patch({
      operation: { sync: { syncOptions: ["Replace=true"], syncStrategy: { hook: { force: true } } } },
    }),
    "mark a claim": [verb, "pvc", stray, "-n", name, "--overwrite", mark],
    "scale up": ["scale", "sts/db", "-n", name, "--replicas=2"],
    "delete the set": ["delete", "sts/db", "-n", name, "--wait=false"],
    move: patch({ spec: { destination: { namespace: `${name}-new` } } }),
    "change path": patch({ spec: { source: { path: `${name}/third` } } }),
    refresh: ["annotate", "application", name, "-n", "argocd", "argocd.argoproj.io/refresh=hard"],
  };
  const byHand = ["loose", "data-db-1"].map((each) => withMetadata(claim(each, inClass), { namespace: name }));
  return {
    name,
    kind,
    command: commands[kind],
    folders: { first, second, third: staying, apps: [settled] },
    made: [
      ...[name, `${name}-new`].map((each) => object("v1", "Namespace", each)),
      ...byHand,
      application(name, repository, `${name}/first`, name, finalizer, { automated: {} }),
    ],
    settled: kind === "delete parent" ? parent : settled,
  };
}
