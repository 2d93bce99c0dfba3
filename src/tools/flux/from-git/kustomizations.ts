import { UserError } from "../../../kube/errors.js";
import { holdsPlaceholder } from "../../../kube/hidden.js";
import { fieldOf, valueAt } from "../../../kube/json.js";
import type { KubeObject } from "../../../kube/objects.js";
import { type Files, type Recipe, type Setting, unknownValue } from "../../deploying/deployer.js";
import { folderAt, inputsAt, pathIn, unlessBroken } from "../../deploying/inputs.js";
import { explainingRemoteBases } from "../../deploying/kustomize.js";
import { manifestsIn, requireUnhidden } from "../../deploying/manifests.js";
import type { Reference } from "../deployment.js";
import { commitIn, ignoreFilesIn, inArtifact, sourceOf } from "./sources.js";
import { requireUsable, type Values, type ValuesReference, valuesOf } from "./values.js";

/* A Kustomization is rendered by `flux build`, which is handed the values that it would read from the cluster. */

interface Spec {
  path?: string;
  sourceRef?: Reference;
  components?: string[];
  postBuild?: { substitute?: Record<string, string>; substituteFrom?: ValuesReference[] };
}

const BUILDING = `targetNamespace namePrefix nameSuffix patches images components ignoreMissingComponents commonMetadata
  buildMetadata`.split(/\s+/);
const SYNCING = ["path", "prune", "force", "suspend", "kubeConfig", "postBuild"];
const VARIABLE = /(?<!\$)\$\{(#?)([A-Za-z_]\w*)(\}|:?[-=]|.)/g;

function pick(spec: unknown, fields: string[]): Record<string, unknown> {
  return Object.fromEntries(
    fields.flatMap((field) => (fieldOf(spec, field) === undefined ? [] : [[field, fieldOf(spec, field)]])),
  );
}

/** The variables, with a stand-in for each that a Secret may give. */
function variablesOf({ postBuild }: Spec, from: Values[], texts: string[], setting: Setting): Record<string, string> {
  const uses = texts.flatMap((text) => [...text.matchAll(VARIABLE)]);
  const variables = new Map<string, string | undefined>();
  for (const { data } of from) {
    for (const [, , name = "", operator = ""] of data ? [] : uses) {
      // With no cluster there is no object to take the value from, and a stand-in would be no size or number.
      const hasFallback = setting.isAssumed && (/[-=]$/.test(operator) || variables.get(name) !== undefined);
      if (hasFallback)
        setting.relyOn("a Secret that is not in the repository is taken to override no variable and no default");
      else variables.set(name, undefined);
    }
    for (const [name, value] of Object.entries(data ?? {}))
      variables.set(name, value && holdsPlaceholder(value) ? undefined : value);
  }
  for (const [name, value] of Object.entries(postBuild?.substitute ?? {})) variables.set(name, String(value));
  const isUnknown = (name = ""): boolean => variables.has(name) && variables.get(name) === undefined;
  const [computed] =
    uses.find(([, length, name, operator = ""]) => isUnknown(name) && (length || !/[-=}/]$/.test(operator))) ?? [];
  if (computed) throw new UserError(`${computed}… computes with a value that only a Secret has`);
  return Object.fromEntries(Array.from(variables, ([name, value]) => [name, value ?? unknownValue(name)]));
}

export async function recipeOfKustomization(kustomization: KubeObject, setting: Setting): Promise<Recipe> {
  const spec = (valueAt(kustomization, ["spec"]) ?? {}) as Spec;
  const { path = ".", components = [], postBuild } = spec;
  const source = await sourceOf(spec.sourceRef, kustomization, setting);
  const from = await valuesOf(postBuild?.substituteFrom, kustomization, setting);
  const read = (files: Files): string[] =>
    holdsPlaceholder(path)
      ? files.under(".")
      : inputsAt(files, [path, ...components.map((each) => pathIn(path, each))]);
  return {
    settings: [pick(spec, [...BUILDING, ...SYNCING]), source.spec, from.map(({ version }) => version)],
    ...(pick(source, ["isOurs", "revision", "repositories"]) as Pick<Recipe, "isOurs" | "revision" | "repositories">),
    applied: commitIn(valueAt(kustomization, ["status", "lastAppliedRevision"])),
    inputs: (files) => (source.isOurs ? [...read(files), ...ignoreFilesIn(files)] : []),
    async render({ files, run }) {
      if (!source.isOurs) throw new UserError(`it draws on ${source.title}, which is not this repository`);
      if (source.spec.include?.length) throw new UserError(`${source.title} includes other repositories`);
      requireUnhidden([pick(spec, BUILDING), path, postBuild, source.spec]);
      requireUsable(from);
      const [folder, inputs] = [folderAt(files, path), inArtifact(read(files), source.spec, files)];
      const texts = [JSON.stringify(spec), ...inputs.flatMap((input) => unlessBroken(() => [files.text(input)]))];
      const { name, namespace } = kustomization.metadata;
      const given = {
        apiVersion: "kustomize.toolkit.fluxcd.io/v1",
        kind: kustomization.kind,
        metadata: { name, namespace },
        spec: {
          ...pick(spec, BUILDING),
          postBuild: postBuild && { substitute: variablesOf(spec, from, texts, setting) },
        },
      };
      const flags = [
        `--namespace=${namespace}`,
        `--path=./repo/${folder}`,
        "--kustomization-file=given.json",
        "--dry-run",
      ];
      const extra = { "given.json": JSON.stringify(given), [`repo/${folder}/.keep`]: "" };
      const printed = await run(["flux", "build", "kustomization", ...flags, "--", name], inputs, extra).catch(
        (error) => {
          throw explainingRemoteBases(error, inputs, files);
        },
      );
      return manifestsIn(printed, "what Flux printed");
    },
  };
}
