import { posix } from "node:path";
import { UserError } from "../../kube/errors.js";
import { fieldOf, stringsIn } from "../../kube/json.js";
import { parseDocuments } from "../../manifests/documents.js";
import type { Files } from "./deployer.js";

/*
 * Which files a source reads. Only these are put in its sandbox, and a source that cannot be rendered raises no doubt
 * while they stay the same, so it errs towards more.
 */

const KUSTOMIZATIONS = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const CONFIGURED = ["transformers", "generators", "validators"];
/** These name files beside or above them: a chart its dependencies, and Jsonnet its imports. */
const REFERRING = /(^|\/)(Chart|requirements)\.yaml$|\.(j|lib)sonnet$/;

export function pathIn(folder: string, path: string): string {
  return posix.join(folder.replace(/^\/+/, ""), path).replace(/\/$/, "") || ".";
}

export function isWithinFolder(path: string, folder: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}

export function kustomizationIn(files: Files, folder: string): string | undefined {
  return KUSTOMIZATIONS.map((name) => pathIn(folder, name)).find((path) => files.typeOf(path) === "file");
}

/** The folder that a source names, which must be there. */
export function folderAt(files: Files, path: string | undefined): string {
  const folder = pathIn(path ?? ".", ".");
  if (files.typeOf(folder) !== "folder") throw new UserError(`the repository has no folder ${folder}`);
  return files.resolve(folder);
}

/** What cannot be read refers to nothing, and fails when it is rendered. */
export function unlessBroken<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

function mentionsIn(documents: unknown): string[] {
  return [...stringsIn(documents)]
    .flatMap((text) => [
      text,
      text.slice(text.indexOf("=") + 1),
      ...(text.includes("\n") ? text.split(/[\s"'=]+/) : []),
    ])
    .filter((text) => /[^./]|\.\./.test(text) && !text.startsWith("/"));
}

function referencesOf(files: Files, kustomization: string): string[] {
  const folder = posix.dirname(kustomization);
  const read = (path: string): unknown[] => unlessBroken(() => parseDocuments(files.text(path), path));
  const [content] = read(kustomization);
  const configured = mentionsIn(CONFIGURED.map((field) => fieldOf(content, field)))
    .flatMap((path) => unlessBroken(() => [pathIn(folder, path)].flatMap((each) => [each, ...files.under(each)])))
    .flatMap(read);
  const charts = fieldOf(content, "helmCharts") || configured.length > 0 ? ["charts"] : [];
  return [...mentionsIn([content, configured]), ...charts].map((path) => pathIn(folder, path));
}

/** The files at these paths, with all that they refer to. A kustomization takes only what it names, unless `isWhole`. */
export function inputsAt(files: Files, paths: string[], { isWhole = false } = {}): string[] {
  const [found, seen] = [new Set<string>(), new Set<string>()];
  const due = paths.map((path) => pathIn(path, "."));
  const roots = new Set(due);
  for (const path of due) {
    if (seen.has(path)) continue;
    seen.add(path);
    const [real] = unlessBroken(() => [files.resolve(path)]);
    if (real !== path) {
      // It lies behind a link. One that leads out is listed too, so that it is refused.
      const steps = path.split("/").map((_, index, all) => all.slice(0, index + 1).join("/"));
      const link = steps.find((step) => files.under(step)[0] === step);
      if (link) found.add(link);
      if (real) due.push(real);
    } else if (files.typeOf(path) === "folder") {
      const kustomization = kustomizationIn(files, path);
      if (kustomization) due.push(kustomization);
      if (!kustomization || (isWhole && roots.has(path))) for (const file of files.under(path)) due.push(file);
    } else if (files.typeOf(path) === "file") found.add(path);
    if (files.typeOf(path) !== "file") continue;
    if (KUSTOMIZATIONS.includes(posix.basename(path))) due.push(...referencesOf(files, path));
    for (const text of REFERRING.test(path) ? unlessBroken(() => [files.text(path)]) : [])
      for (const [, above = ""] of text.matchAll(/(?:^|["'\s]|file:\/\/)((?:\.\/)?\.\.\/[^"'\s]*)/g))
        due.push(pathIn(posix.dirname(path), above));
  }
  // A submodule that is not checked out is neither a file nor a folder, and has to be refused too.
  for (const path of seen) if (files.typeOf(path) === undefined) for (const each of files.under(path)) found.add(each);
  return [...found].sort();
}
