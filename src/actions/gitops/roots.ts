import { posix } from "node:path";
import { groupKindOf } from "../../kube/kinds.js";
import { withMetadata } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Deployer, Setting } from "../../tools/deploying/deployer.js";
import { isWithinFolder, kustomizationIn, unlessBroken } from "../../tools/deploying/inputs.js";
import { idOfObject, manifestsIn } from "../../tools/deploying/manifests.js";
import { addressOf } from "../../tools/expressions.js";
import { groupBy } from "../../verdict/group-by.js";
import { recipeFor } from "./recipes.js";
import type { Tree } from "./tree.js";

/* Where a cluster starts: the resources in a repository that no other deploys, and that someone must have applied by hand. */

export interface Declared {
  file: string;
  manifest: KubeObject;
  /** Undefined for a companion, such as a source or a project. */
  deployer?: Deployer;
}

/** Every resource that deploys, and every companion, as its file has it. A template that is no YAML is passed over. */
export function declaredIn(tree: Tree, deployers: Deployer[]): Declared[] {
  const kinds = deployers.flatMap(({ kind, companions }) => [
    kind.kind,
    ...companions.map((each) => each.split(".")[0]),
  ]);
  const mention = new RegExp(`kind["']?\\s*:\\s*["']?(${kinds.join("|")})\\b`);
  return tree
    .under(".")
    .filter((file) => /\.(ya?ml|json)$/.test(file) && tree.entryAt(file) === "file")
    .flatMap((file) =>
      unlessBroken(() => (mention.test(tree.text(file)) ? manifestsIn(tree.text(file), file) : [])).flatMap(
        (manifest) => {
          const kind = groupKindOf(manifest);
          const deployer = deployers.find((each) => groupKindOf(each.kind) === kind);
          const { home } = deployer ?? deployers.find(({ companions }) => companions.includes(kind)) ?? {};
          const namespace = manifest.metadata.namespace ?? home;
          return home && !manifest.metadata.name.includes("{{")
            ? { file, deployer, manifest: withMetadata(manifest, { namespace }) }
            : [];
        },
      ),
    );
}

/** Whether a file lies where a source reads. What a kustomization leaves out of its folder is left out on purpose. */
export function coverOf(inputs: string[], tree: Tree): (file: string) => boolean {
  const files = new Set(inputs);
  const folders = inputs.flatMap((path) => {
    if (tree.entryAt(path) === undefined) return path;
    return kustomizationIn(tree, posix.dirname(path)) === path ? posix.dirname(path) : [];
  });
  return (file) => files.has(file) || folders.some((folder) => isWithinFolder(file, folder));
}

/** A setting in which the files' own objects are all that there is. */
function settingAmong(declared: Declared[], isOurs: Setting["isOurs"]): Setting {
  const namesakes = groupBy(declared, ({ manifest }) => [`${addressOf(manifest).kind} ${manifest.metadata.name}`]);
  return {
    world: {
      get: async ({ kind, name }) => namesakes(`${kind} ${name}`)[0]?.manifest ?? "absent",
      list: async () => ({ objects: [], isComplete: true }),
      assumesNone: () => true,
      kinds: () => [],
    },
    isAssumed: true,
    isOurs,
    secret: async () => ({ isChanged: false }),
    relyOn: () => {},
  };
}

export interface Survey {
  roots: Declared[];
  /** The repositories that any resource names. */
  repositories: string[];
  isAnyOurs: boolean;
}

export async function surveyOf(
  declared: Declared[],
  tree: Tree,
  isOurs: Setting["isOurs"],
  within?: string[],
): Promise<Survey> {
  const setting = settingAmong(declared, isOurs);
  const all = declared.flatMap(({ deployer, ...rest }) => (deployer ? { ...rest, deployer } : []));
  const recipes = await Promise.all(all.map(({ deployer, manifest }) => recipeFor(deployer, manifest, setting)));
  const covers = recipes.map((recipe) => coverOf(recipe.inputs(tree), tree));
  const parents = all.map(({ file }, own) =>
    covers.flatMap((covering, index) => (index !== own && covering(file) ? index : [])),
  );
  const ancestors = parents.map((first) => {
    const found = new Set(first);
    for (const index of found) for (const parent of parents[index] ?? []) found.add(parent);
    return found;
  });
  // Of resources that deploy each other, each is a root unless something else deploys them.
  // A hidden folder holds what has been retired.
  const isRoot = ({ file }: Declared, own: number): boolean =>
    within
      ? within.some((path) => isWithinFolder(file, path))
      : !/(^|\/)\./.test(file) && [...(ancestors[own] ?? [])].every((index) => ancestors[index]?.has(own));
  return {
    roots: all.filter(isRoot),
    repositories: recipes.flatMap(({ repositories }) => repositories),
    isAnyOurs: recipes.some((recipe) => recipe.isOurs),
  };
}

/** Roots of one name in several folders start several clusters. Each cluster takes the roots that are nearest to its own. */
export function clustersOf(roots: Declared[]): { folder?: string; roots: Declared[] }[] {
  const folderOf = ({ file }: Declared): string => posix.dirname(file);
  const namesakes = groupBy(roots, ({ manifest }) => [idOfObject(manifest)]);
  const folders = [
    ...new Set(
      roots.filter(({ manifest }) => new Set(namesakes(idOfObject(manifest)).map(folderOf)).size > 1).map(folderOf),
    ),
  ];
  if (folders.length === 0) return [{ roots }];
  const nearness = (root: Declared, folder: string): number => {
    const [own, other] = [`${folderOf(root)}/`.split("/"), `${folder}/`.split("/")];
    return (
      own.findIndex((step, index) => step !== other[index] || index === own.length - 1) +
      Number(folderOf(root) === folder)
    );
  };
  return folders.map((folder) => ({
    folder,
    roots: roots.filter((root) => folders.every((other) => nearness(root, other) <= nearness(root, folder))),
  }));
}

export function withCompanions(roots: Declared[], declared: Declared[]): Declared[] {
  const folders = new Set(roots.map(({ file }) => posix.dirname(file)));
  return [...declared.filter(({ file, deployer }) => !deployer && folders.has(posix.dirname(file))), ...roots];
}
