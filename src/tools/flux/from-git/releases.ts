import { createHash } from "node:crypto";
import { UserError } from "../../../kube/errors.js";
import { fieldOf, textOf, valueAt, withValueAt } from "../../../kube/json.js";
import type { KubeObject } from "../../../kube/objects.js";
import { parseDocuments } from "../../../manifests/documents.js";
import { type Files, type Recipe, type RemoteChart, type Setting, unknownValue } from "../../deploying/deployer.js";
import { helmTemplate } from "../../deploying/helm.js";
import { folderAt, inputsAt, pathIn } from "../../deploying/inputs.js";
import { type Kustomization, kustomized } from "../../deploying/kustomize.js";
import { overlaid, requireUnhidden } from "../../deploying/manifests.js";
import type { Reference } from "../deployment.js";
import { type HelmRelease, wantedBy } from "../helm-release.js";
import { commitIn, type Source, sourceOf } from "./sources.js";
import { requireUsable, titleOfValues, type Values, type ValuesReference, valuesOf } from "./values.js";

/* How the helm controller renders a HelmRelease. */

export interface ReleaseSpec {
  chart?: {
    spec?: {
      chart?: string;
      version?: string;
      sourceRef?: Reference;
      reconcileStrategy?: string;
      valuesFiles?: string[];
      ignoreMissingValuesFiles?: boolean;
    };
  };
  chartRef?: Reference;
  values?: object;
  valuesFrom?: ValuesReference[];
  postRenderers?: { kustomize?: Kustomization }[];
  commonMetadata?: Pick<KubeObject["metadata"], "labels" | "annotations">;
  install?: { createNamespace?: boolean; disableHooks?: boolean };
  upgrade?: { force?: boolean; disableHooks?: boolean };
  suspend?: boolean;
  kubeConfig?: unknown;
}

const LONGEST_NAME = 53;
/** Charts look Secrets up to keep their passwords. Any other lookup may decide which objects there are. */
const LOOKUP = /\blookup\s+\S+\s+(?!"(Secret|ConfigMap)")[^}]*\}\}/;

export function specOf(release: KubeObject): ReleaseSpec {
  return valueAt(release, ["spec"]) ?? {};
}

export function releaseNameOf(release: HelmRelease): string {
  const { name } = wantedBy(release);
  return name.length <= LONGEST_NAME
    ? name
    : `${name.slice(0, 40)}-${createHash("sha256").update(name).digest("hex").slice(0, 12)}`;
}

function withValuesOf(merged: unknown, values: Values): unknown {
  const { valuesKey = "values.yaml", targetPath, optional } = values.reference;
  const text = values.data?.[valuesKey];
  if (values.isMissing || (values.data && !(valuesKey in values.data) && optional)) return merged;
  if (text === undefined && !targetPath) throw new UserError(`its values in ${titleOfValues(values)} cannot be seen`);
  if (!targetPath) return overlaid(merged, parseDocuments(text ?? "", titleOfValues(values))[0] ?? {});
  if (targetPath.includes("[")) throw new UserError(`${titleOfValues(values)} sets an item of a list`);
  const given = text ?? unknownValue(targetPath);
  const value = /^(true|false|null|-?[1-9]\d*|0)$/.test(given)
    ? JSON.parse(given)
    : given.replace(/^(["'])(.*)\1$/, "$2");
  return withValueAt(
    merged,
    targetPath.split(/(?<!\\)\./).map((step) => step.replaceAll("\\.", ".")),
    value,
  );
}

function remoteChartOf({ chart, chartRef }: ReleaseSpec, { spec: { url, ref }, title }: Source): RemoteChart {
  const kind = (chartRef ?? chart?.spec?.sourceRef)?.kind;
  if (url && kind === "HelmRepository")
    return { repository: url, name: chart?.spec?.chart, version: chart?.spec?.version };
  if (url && kind === "OCIRepository" && !ref?.digest) return { repository: url, version: ref?.semver ?? ref?.tag };
  throw new UserError(`its chart comes from ${title}, which is outside the repository`);
}

export async function recipeOfRelease(release: HelmRelease, setting: Setting): Promise<Recipe> {
  const spec = specOf(release);
  const { chart: folder = "", version, valuesFiles = [], ignoreMissingValuesFiles, sourceRef } = spec.chart?.spec ?? {};
  const source = await sourceOf(spec.chartRef ?? sourceRef, release, setting);
  const from = await valuesOf(spec.valuesFrom, release, setting);
  const { values, postRenderers = [], commonMetadata, suspend, kubeConfig } = spec;
  const given = [folder, version, valuesFiles, values, postRenderers, commonMetadata, source.spec];
  const inputs = (files: Files): string[] =>
    source.isOurs ? inputsAt(files, [folder, ...valuesFiles], { isWhole: true }) : [];
  return {
    settings: [given, wantedBy(release), suspend, kubeConfig, from.map((each) => each.version)],
    isOurs: source.isOurs,
    revision: source.revision,
    repositories: source.repositories,
    applied: commitIn(valueAt(release, ["status", "lastAttemptedRevisionDigest"])),
    inputs,
    async render(shop) {
      const { files } = shop;
      requireUnhidden([given, from.map(({ data }) => data)]);
      requireUsable(from);
      if (!source.isOurs && valuesFiles.length > 0)
        throw new UserError("it takes files of values from a chart outside the repository");
      const asking = inputs(files).find(
        (path) => path.includes("templates/") && LOOKUP.test(files.bytes(path).toString()),
      );
      if (asking) throw new UserError(`${asking} looks objects up, and a chart is given no cluster in a preview`);
      // A value for one path wins over the release's own, and a whole file of values does not.
      const isPlaced = ({ reference }: Values): boolean => Boolean(reference.targetPath);
      const whole = overlaid(from.reduce(withValuesOf, {}), values ?? {});
      const paths = valuesFiles
        .map((path) => pathIn(path, "."))
        .filter((path) => !ignoreMissingValuesFiles || files.typeOf(path));
      let manifests = await helmTemplate(
        {
          chart: source.isOurs ? folderAt(files, folder) : remoteChartOf(spec, source),
          name: releaseNameOf(release),
          namespace: wantedBy(release).namespace,
          // These files take the place of the chart's own values.
          defaults:
            paths.length > 0
              ? JSON.stringify(
                  paths.map((path) => parseDocuments(files.text(path), path)[0] ?? {}).reduce<unknown>(overlaid, {}),
                )
              : undefined,
          values: [{ text: JSON.stringify(from.filter(isPlaced).reduce(withValuesOf, whole)) }],
          flags: ["--skip-tests", "--is-upgrade"].slice(0, fieldOf(release, "status") ? 2 : 1),
        },
        shop,
      );
      for (const { kustomize } of postRenderers) {
        const hooks = manifests.filter(({ metadata }) => textOf(metadata.annotations?.["helm.sh/hook"]));
        const plain = manifests.filter((manifest) => !hooks.includes(manifest));
        const changes = { patches: kustomize?.patches, images: kustomize?.images };
        manifests = [...hooks, ...(plain.length > 0 ? await kustomized(plain, changes, shop) : [])];
      }
      return manifests;
    },
  };
}
