import { matchesGlob } from "../../../kube/glob.js";
import { fieldOf, isRecord, textOf, valueAt } from "../../../kube/json.js";
import { ConfigMaps, groupOf } from "../../../kube/kinds.js";
import type { KubeObject } from "../../../kube/objects.js";
import { parseDocuments } from "../../../manifests/documents.js";
import { managersOf } from "../../deploying/drift.js";
import { unlessBroken } from "../../deploying/inputs.js";
import { listAt } from "../../deploying/kustomize.js";
import { changedPaths, type Path } from "../../fields.js";
import type { World } from "../../tool.js";
import { type Application, homeOf, type IgnoredDifference } from "../application.js";

/* What Argo CD is told to look away from. A rule that cannot be read here ignores nothing, so that more is synced. */

type Rule = IgnoredDifference & { managedFieldsManagers?: string[] };

export interface Ignoring {
  isExcluded(object: KubeObject): boolean;
  /** The manifest, with what the object has in each field that is ignored. */
  masked(manifest: KubeObject, live: KubeObject): KubeObject;
}

const CUSTOMIZATION = /^resource\.customizations\.ignoreDifferences\.(?:all|(?:(.*)_)?([^_]+))$/;
const EVERY = "[]";

function pathsOf({ jsonPointers = [], jqPathExpressions = [] }: Rule): Path[] {
  const plain = jqPathExpressions.filter((text) => /^(\.[\w]+\??|\.?\[\d*\]\??)+$/.test(text));
  return [
    ...jsonPointers.map((pointer) =>
      pointer
        .split("/")
        .slice(1)
        .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~")),
    ),
    ...plain.map((text) => text.match(/\w+|\[\]/g) ?? []),
  ];
}

function withLiveAt(wanted: unknown, live: unknown, [step, ...rest]: Path): unknown {
  if (step === undefined) return live;
  if (Array.isArray(wanted))
    return wanted.map((item, index) =>
      Array.isArray(live) && index < live.length && [EVERY, String(index)].includes(step)
        ? withLiveAt(item, live[index], rest)
        : item,
    );
  const inner = withLiveAt(fieldOf(wanted, step), fieldOf(live, step), rest);
  if (!isRecord(wanted)) return inner === undefined ? wanted : { [step]: inner };
  const { [step]: _, ...others } = wanted;
  return inner === undefined ? others : { ...others, [step]: inner };
}

export async function ignoringOf(app: Application, world: World): Promise<Ignoring> {
  const settings = valueAt(await world.get({ kind: ConfigMaps.kind, namespace: homeOf(app), name: "argocd-cm" }), [
    "data",
  ]);
  const read = (key: string): unknown => unlessBroken(() => parseDocuments(textOf(fieldOf(settings, key)), key))[0];
  const general = Object.keys(settings ?? {}).flatMap((key): Rule[] => {
    const [isRule, group = "", kind] = CUSTOMIZATION.exec(key) ?? [];
    return isRule ? [{ ...(read(key) as Rule), group: kind ? group : "*", kind: kind ?? "*" }] : [];
  });
  const rules: Rule[] = [...general, ...(app.spec?.ignoreDifferences ?? [])];
  const exclusions = listAt({ list: read("resource.exclusions") }, "list");
  const admits = (entry: unknown, field: string, value: string): boolean =>
    listAt(entry, field).length === 0 || listAt(entry, field).some((each) => matchesGlob(textOf(each), value));
  return {
    isExcluded: ({ apiVersion, kind }) =>
      exclusions.some(
        (entry) =>
          admits(entry, "apiGroups", groupOf(apiVersion)) &&
          admits(entry, "kinds", kind) &&
          admits(entry, "clusters", "https://kubernetes.default.svc"),
      ),
    masked(manifest, live) {
      const { apiVersion, kind, metadata } = manifest;
      const own = rules.filter(
        (rule) =>
          matchesGlob(rule.group ?? "", groupOf(apiVersion)) &&
          matchesGlob(rule.kind ?? "", kind) &&
          (rule.name || metadata.name) === metadata.name &&
          (rule.namespace || metadata.namespace) === metadata.namespace,
      );
      const managers = own.flatMap((rule) => rule.managedFieldsManagers ?? []);
      const theirs = (managers.length > 0 ? changedPaths(live, manifest) : []).filter((path) =>
        managersOf(live, path)?.some((manager) => managers.includes(manager)),
      );
      return [...own.flatMap(pathsOf), ...theirs]
        .filter((path) => path.length > 0)
        .reduce((masked, path) => withLiveAt(masked, live, path) as KubeObject, manifest);
    },
  };
}
