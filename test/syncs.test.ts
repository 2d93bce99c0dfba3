import { describe, expect, test } from "vitest";
import { checkoutWith, gistOf, planOffline } from "./support/checkouts.js";
import { claim, object, podUsing, statefulSet, storageClass, withMetadata, workload } from "./support/objects.js";
import {
  application,
  chartNamed,
  FLUX_SOURCE,
  fluxKustomization,
  inFlux,
  REPOSITORY,
  yamlOf,
} from "./support/repositories.js";

/* Each case is a base revision, a change to it, and what a sync then does to each claim. */

const saying = (pattern) => expect.stringMatching(pattern);
const marked = (manifest, annotations) => withMetadata(manifest, { annotations });
const withOptions = (manifest, options) => marked(manifest, { "argocd.argoproj.io/sync-options": options });
const [DATA, SETTINGS] = [claim("data"), object("v1", "ConfigMap", "settings")];
const SHARED = claim("data", { accessModes: ["ReadWriteMany"] });
const SHOP = { "shop/data.yaml": DATA, "shop/settings.yaml": SETTINGS };
const [REMOVAL, LOST] = [{ "shop/data.yaml": null }, { "shop/data": "destroyed" }];
const KUSTOMIZATION = { resources: ["data.yaml", "settings.yaml"] };
const SCALING = { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } };
const DNS = object("v1", "Service", "dns", {
  spec: { ports: ["TCP", "UDP"].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol })) },
});
const fetching = (key) => ({
  "shop/key.yaml": object("external-secrets.io/v1", "ExternalSecret", "key", {
    spec: { dataFrom: [{ extract: { key } }] },
  }),
});
const CHART = {
  "chart/Chart.yaml": chartNamed("shop"),
  "chart/values.yaml": { keeps: true },
  "chart/templates/all.yaml": `${yamlOf(SETTINGS)}---\n{{ if .Values.keeps }}\n${yamlOf(DATA)}{{ end }}\n`,
};

function check(cases) {
  test.concurrent.for(cases)("%s", async ([, base, change, expected], { onTestFinished }) => {
    expect(gistOf(await planOffline(await checkoutWith(base, change, onTestFinished)))).toEqual(expected);
  });
}

describe("Argo CD", () => {
  const app = (spec = {}, source = {}) => ({ "app.yaml": application("shop", { path: "shop", ...source }, spec) });
  const options = (...syncOptions) => ({ syncPolicy: { automated: { prune: true }, syncOptions } });
  const ignoring = { ignoreDifferences: [{ group: "apps", kind: "StatefulSet", jsonPointers: ["/spec/replicas"] }] };
  const [twoReplicas, oneReplica] = [2, 1].map((count) => ({ "shop/db.yaml": statefulSet("db", count, SCALING) }));
  const parent = { "root.yaml": application("root", { path: "apps" }), "apps/settings.yaml": SETTINGS, ...SHOP };
  const set = (spec = {}) => {
    const { spec: appSpec } = application("{{path.basename}}", { path: "{{path}}" });
    const generators = [{ git: { repoURL: REPOSITORY, revision: "main", directories: [{ path: "s*" }] } }];
    const template = { metadata: { name: "{{path.basename}}" }, spec: appSpec };
    return {
      "set.yaml": object("argoproj.io/v1alpha1", "ApplicationSet", "all", { spec: { generators, template, ...spec } }),
    };
  };
  const sources = [
    { repoURL: REPOSITORY, path: "chart", helm: { valueFiles: ["$values/live.yaml"] } },
    { repoURL: REPOSITORY, ref: "values" },
  ];
  const plugin = { ...app({}, { plugin: { name: "vault" } }), ...SHOP, "shop/kustomization.yaml": KUSTOMIZATION };
  check([
    ["a claim that leaves the source is pruned", { ...app(), ...SHOP }, REMOVAL, LOST],
    ["a claim that moves to another file stays", { ...app(), ...SHOP }, { ...REMOVAL, "shop/disk.yaml": DATA }, {}],
    ["nothing is pruned unless pruning is on", { ...app({ syncPolicy: { automated: {} } }), ...SHOP }, REMOVAL, {}],
    ["a sync by hand is still to come", { ...app({ syncPolicy: {} }), ...SHOP }, REMOVAL, { "shop/data": "doomed" }],
    ["Prune=false keeps it", { ...app(), ...SHOP, "shop/data.yaml": withOptions(DATA, "Prune=false") }, REMOVAL, {}],
    [
      "a class that retains keeps the disk",
      {
        ...app(),
        ...SHOP,
        "shop/data.yaml": claim("data", { storageClassName: "kept" }),
        "shop/class.yaml": storageClass("kept", { reclaimPolicy: "Retain" }),
      },
      REMOVAL,
      { "shop/data": "released" },
    ],
    [
      "namePrefix prunes every claim",
      { ...app(), ...SHOP, "shop/kustomization.yaml": KUSTOMIZATION },
      { "shop/kustomization.yaml": { ...KUSTOMIZATION, namePrefix: "live-" } },
      LOST,
    ],
    [
      "a fixed field fails the sync",
      { ...app(), ...SHOP },
      { "shop/data.yaml": SHARED },
      { failures: saying(/immutable/) },
    ],
    [
      "Force=true makes it afresh",
      { ...app(), ...SHOP },
      { "shop/data.yaml": withOptions(SHARED, "Force=true") },
      LOST,
    ],
    ["a port for both TCP and UDP fails no sync", { ...app(), ...SHOP, "shop/dns.yaml": DNS }, REMOVAL, LOST],
    ["an operator that keeps no data is no doubt", { ...app(), ...SHOP, ...fetching("old") }, fetching("new"), {}],
    ["a broken Application", { ...app(), ...SHOP }, { "app.yaml": "kind: [" }, { doubts: saying(/app.yaml/) }],
    ["a scale-down", { ...app(), ...twoReplicas }, oneReplica, { "shop/data-db-1": "destroyed" }],
    [
      "an ignored difference waits for the next sync",
      { ...app(ignoring), ...twoReplicas },
      oneReplica,
      { "shop/data-db-1": "doomed" },
    ],
    [
      "but another change carries it along",
      { ...app(ignoring), ...twoReplicas },
      { ...oneReplica, ...SHOP },
      { "shop/data-db-1": "destroyed" },
    ],
    [
      "unless it is respected",
      { ...app({ ...ignoring, ...options("RespectIgnoreDifferences=true") }), ...twoReplicas },
      { ...oneReplica, ...SHOP },
      {},
    ],
    [
      "values from a second source",
      { "app.yaml": application("shop", undefined, { sources }), ...CHART, "live.yaml": { keeps: true } },
      { "live.yaml": { keeps: false } },
      LOST,
    ],
    [
      "a child that its parent prunes",
      { ...parent, "apps/shop.yaml": app()["app.yaml"] },
      { "apps/shop.yaml": null },
      LOST,
    ],
    [
      "a child with no finalizer",
      { ...parent, "apps/shop.yaml": application("shop", { path: "shop" }, {}, []) },
      { "apps/shop.yaml": null },
      {},
    ],
    ["a folder that a set no longer finds", { ...set(), ...SHOP }, { shop: null }, LOST],
    [
      "a set that preserves resources",
      { ...set({ syncPolicy: { preserveResourcesOnDeletion: true } }), ...SHOP },
      { shop: null },
      {},
    ],
    ["a plugin is a doubt", plugin, REMOVAL, { doubts: saying(/needs a plugin/) }],
    ["but not for a change elsewhere", plugin, { "README.md": "Hello.\n" }, {}],
    [
      "a broken file is a doubt",
      { ...app(), ...SHOP },
      { "shop/data.yaml": "apiVersion: v1\nkind: [\n" },
      { doubts: saying(/cannot be rendered: shop\/data.yaml/) },
    ],
    [
      "a manifest that nothing is seen to deploy",
      { ...app(), ...SHOP, "other/data.yaml": DATA },
      { other: null },
      { doubts: saying(/other\/data.yaml/) },
    ],
    [
      "another cluster",
      { ...app({ destination: { name: "live", namespace: "shop" } }), ...SHOP },
      REMOVAL,
      { doubts: saying(/another cluster/) },
    ],
    [
      "an operator's claims are in no manifest",
      {
        ...app(),
        ...SHOP,
        "shop/db.yaml": object("postgresql.cnpg.io/v1", "Cluster", "db", { spec: { instances: 1 } }),
      },
      { "shop/db.yaml": null },
      { doubts: saying(/what CloudNativePG keeps/) },
    ],
  ]);
});

describe("Flux", () => {
  const flux = (spec = {}) => ({ "cluster/all.yaml": [FLUX_SOURCE, fluxKustomization("shop", "./shop", spec)] });
  const release = (values, more = {}) => {
    const chart = { spec: { chart: "./chart", sourceRef: { kind: "GitRepository", name: "deploy" } } };
    return {
      "cluster/all.yaml": [
        FLUX_SOURCE,
        inFlux("helm", "HelmRelease", "shop", { chart, targetNamespace: "shop", values, ...more }),
      ],
    };
  };
  const variables = (name) => ({
    ...flux({ postBuild: { substitute: { name } } }),
    "shop/data.yaml": claim(`$\{name}`),
  });
  const narrow = { ...FLUX_SOURCE, spec: { ...FLUX_SOURCE.spec, ignore: "/*\n!/apps/shop\n" } };
  const web = { "shop/web.yaml": workload("Deployment", "web", podUsing("data")) };
  const remote = (values) => ({
    "cluster/all.yaml": [
      inFlux("source", "HelmRepository", "charts", { url: "https://charts.example.com" }),
      inFlux("helm", "HelmRelease", "shop", {
        chart: { spec: { chart: "shop", sourceRef: { kind: "HelmRepository", name: "charts" } } },
        values,
      }),
    ],
  });
  check([
    ["a claim that leaves the source is pruned", { ...flux(), ...SHOP }, REMOVAL, LOST],
    ["a claim in use waits for its pod", { ...flux(), ...SHOP, ...web }, REMOVAL, { "shop/data": "doomed" }],
    [
      "pruning is disabled",
      { ...flux(), ...SHOP, "shop/data.yaml": marked(DATA, { "kustomize.toolkit.fluxcd.io/prune": "disabled" }) },
      REMOVAL,
      {},
    ],
    [
      "a suspended one is still to be resumed",
      { ...flux({ suspend: true }), ...SHOP },
      REMOVAL,
      { "shop/data": "doomed" },
    ],
    ["force makes it afresh", { ...flux({ force: true }), ...SHOP }, { "shop/data.yaml": SHARED }, LOST],
    ["a variable renames it", variables("data"), variables("disk"), LOST],
    [
      "a folder is brought back from one that is ignored",
      {
        "cluster/all.yaml": [narrow, fluxKustomization("shop", "./apps/shop")],
        "apps/shop/all.yaml": [DATA, SETTINGS],
      },
      { "apps/shop/all.yaml": SETTINGS },
      LOST,
    ],
    ["a release's values", { ...release({}), ...CHART }, release({ keeps: false }), LOST],
    ["a release's new name", { ...release({}), ...CHART }, release({}, { releaseName: "store" }), LOST],
    [
      "a chart waits for a new version",
      { ...release({}), ...CHART },
      { "chart/values.yaml": { keeps: false } },
      { "shop/data": "doomed" },
    ],
    [
      "a chart from elsewhere is a doubt",
      remote({}),
      remote({ keeps: false }),
      { doubts: saying(/--charts-from https:\/\/charts.example.com/) },
    ],
  ]);
});
