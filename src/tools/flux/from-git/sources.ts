import { posix } from "node:path";
import ignore from "ignore";
import { holdsPlaceholder } from "../../../kube/hidden.js";
import { textOf, valueAt } from "../../../kube/json.js";
import type { KubeObject } from "../../../kube/objects.js";
import type { Files, Recipe, Setting } from "../../deploying/deployer.js";
import { isWithinFolder } from "../../deploying/inputs.js";
import type { Reference } from "../deployment.js";

/* What the source controller makes of a repository. */

export const SOURCES = "source.toolkit.fluxcd.io";
/** Left out of every artifact, unless the source has rules of its own. */
const USUALLY_IGNORED =
  `*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml .gitlab-ci.yml
  appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`.split(
    /\s+/,
  );
const IGNORE_FILE = ".sourceignore";

interface SourceSpec {
  url?: string;
  ref?: { branch?: string; tag?: string; semver?: string; name?: string; commit?: string; digest?: string };
  ignore?: string;
  include?: unknown[];
  sparseCheckout?: string[];
  suspend?: boolean;
}

export interface Source extends Pick<Recipe, "isOurs" | "revision" | "repositories"> {
  title: string;
  /** What decides which files it holds. */
  spec: SourceSpec;
}

export async function sourceOf(reference: Reference | undefined, user: KubeObject, setting: Setting): Promise<Source> {
  const { kind = "", name = "", namespace } = reference ?? {};
  const address = { kind: `${kind}.${SOURCES}`, name, namespace: namespace || user.metadata.namespace };
  const found = await setting.world.get(address);
  const { url, ref, ignore, include, sparseCheckout, suspend } = (valueAt(found, ["spec"]) ?? {}) as SourceSpec;
  const isGit = kind === "GitRepository";
  // An operator or `flux create` makes the first source, which is then not in the repository.
  const isTaken = isGit && (found === "unread" || (found === "absent" && setting.isAssumed));
  if (isTaken)
    setting.relyOn(`GitRepository ${address.namespace}/${name} was not found, and is taken to be this repository`);
  const isOurs = isTaken || (isGit && (setting.isOurs(textOf(url)) || holdsPlaceholder(textOf(url))));
  return {
    title: `${kind} ${name}`,
    spec: { url, ref, ignore, include, sparseCheckout, suspend },
    repositories: url ? [url] : [],
    isOurs,
    revision:
      isOurs && !isTaken ? ref?.commit || ref?.name || ref?.semver || ref?.tag || ref?.branch || "master" : undefined,
  };
}

/** Reads "main@sha1:COMMIT". */
export function commitIn(revision: unknown): string | undefined {
  return /[\da-f]{40,64}$/.exec(textOf(revision))?.[0];
}

export function ignoreFilesIn(files: Files): string[] {
  return files.under(".").filter((path) => posix.basename(path) === IGNORE_FILE);
}

/** Each line stands alone: unlike git, Flux lets a later line bring back a file from a folder that is excluded. */
function rulesIn(lines: string[], folder: string): { excludes: boolean; fits(path: string): boolean }[] {
  return lines
    .filter((line) => line.trim() && !line.startsWith("#"))
    .map((line) => {
      const pattern = ignore({ ignorecase: false }).add(line.replace(/^!/, ""));
      return {
        excludes: !line.startsWith("!"),
        fits: (path) =>
          path !== folder && isWithinFolder(path, folder) && pattern.ignores(posix.relative(folder, path)),
      };
    });
}

/** Those of the files that the artifact holds. */
export function inArtifact(paths: string[], { ignore: own, sparseCheckout }: SourceSpec, files: Files): string[] {
  const stored = ignoreFilesIn(files)
    .sort((a, b) => a.length - b.length)
    .flatMap((path) => rulesIn(files.text(path).split(/\r?\n/), posix.dirname(path)));
  const given = [...stored, ...rulesIn((own ?? "").split(/\r?\n/), ".")];
  const rules = given.length > 0 ? given : rulesIn(USUALLY_IGNORED, ".");
  const isIgnored = (path: string): boolean => rules.findLast(({ fits }) => fits(path))?.excludes ?? false;
  const isCheckedOut = (path: string): boolean =>
    !sparseCheckout?.length ||
    sparseCheckout.some((folder) => isWithinFolder(path, posix.join(folder, ".").replace(/\/$/, "")));
  return paths.filter((path) => isCheckedOut(path) && !isIgnored(path));
}
