import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { dump } from "js-yaml";
import { object, withMetadata } from "./objects.js";

/* Git repositories of manifests, and the resources that deploy them. */

export const REPOSITORY = "https://git.example.com/shop/deploy.git";
export const RESOURCES_FINALIZER = "resources-finalizer.argocd.argoproj.io";
export const IN_CLUSTER = "https://kubernetes.default.svc";

export function git(repository, ...words) {
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"];
  return execFileSync("git", ["-C", repository, ...author, ...words], { encoding: "utf8" }).trim();
}

/** A file is text, bytes, `{ link }`, one document or a list of them. Null removes it. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    rmSync(path, { force: true, recursive: true });
    if (content === null) continue;
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === "string" || Buffer.isBuffer(content)) writeFileSync(path, content);
    else if (typeof content.link === "string") symlinkSync(content.link, path);
    else writeFileSync(path, [content].flat().map(yamlOf).join("---\n"));
  }
}

export function yamlOf(document) {
  return dump(JSON.parse(JSON.stringify(document)), { lineWidth: -1 });
}

/** Gives the commit's ID. */
export function commit(repository, files = {}) {
  mkdirSync(repository, { recursive: true });
  writeFiles(repository, files);
  if (!existsSync(join(repository, ".git"))) git(repository, "init", "--quiet", "--initial-branch=main");
  git(repository, "add", "--all");
  git(repository, "commit", "--quiet", "--allow-empty", "--message=next");
  return git(repository, "rev-parse", "HEAD");
}

export function application(name, source, spec = {}, finalizers = [RESOURCES_FINALIZER]) {
  const usual = {
    project: "default",
    source: source && { repoURL: REPOSITORY, targetRevision: "main", ...source },
    destination: { server: IN_CLUSTER, namespace: name },
    syncPolicy: { automated: { prune: true } },
  };
  const app = object("argoproj.io/v1alpha1", "Application", name, { spec: { ...usual, ...spec } });
  return withMetadata(app, { namespace: "argocd", finalizers: finalizers.length > 0 ? finalizers : undefined });
}

export const inFlux = (group, kind, name, spec) =>
  withMetadata(object(`${group}.toolkit.fluxcd.io/${group === "helm" ? "v2" : "v1"}`, kind, name, { spec }), {
    namespace: "flux-system",
  });

export const FLUX_SOURCE = inFlux("source", "GitRepository", "deploy", { url: REPOSITORY, ref: { branch: "main" } });

export const fluxKustomization = (name, path, spec = {}) =>
  inFlux("kustomize", "Kustomization", name, {
    interval: "10m",
    path,
    prune: true,
    targetNamespace: name,
    sourceRef: { kind: "GitRepository", name: "deploy" },
    ...spec,
  });

export const chartNamed = (name, version = "1.0.0") => ({ apiVersion: "v2", name, version });
