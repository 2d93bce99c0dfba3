import type { ApiServer } from "../apiserver/api-server.js";
import { messageOf, UserError } from "../kube/errors.js";
import { Definitions, groupOf, type Kind, Namespaces } from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import type { Draft, KubeObject } from "../kube/objects.js";
import { StatusError } from "../kube/status.js";

/** The kind that kubectl would take a word for: "pvc", "pods", "StatefulSet", "widgets.example.com". */
export function kindCalled(api: ApiServer, word: string): Kind {
  const [name = "", ...rest] = word.toLowerCase().split(".");
  const kind = api.backend.registry
    .all()
    .find(
      ({ plural, singular, shortNames = [], apiVersion }) =>
        [plural, singular, ...shortNames].includes(name) &&
        (rest.length === 0 || groupOf(apiVersion) === rest.join(".")),
    );
  if (!kind) throw new UserError(`the server doesn't have a resource type "${word}"`);
  return kind;
}

/** Finds the object that "pvc/data" means. */
export function locate(api: ApiServer, reference: string, namespace = "default"): { kind: Kind; key: string } {
  const [word, name, ...extra] = reference.split("/");
  if (!word || !name || extra.length > 0)
    throw new UserError(`"${reference}" is not of the form KIND/NAME, such as pvc/data`);
  const kind = kindCalled(api, word);
  return { kind, key: keyFor(kind.namespaced ? namespace : undefined, name) };
}

/** Applies manifests in their order, but namespaces and definitions first, since the others may need them. */
export async function applyAll(api: ApiServer, manifests: readonly Draft[], namespace?: string): Promise<KubeObject[]> {
  const rank = ({ kind }: Draft): number => (kind === Namespaces.kind || kind === Definitions.kind ? 0 : 1);
  const applied: KubeObject[] = [];
  for (const [index, manifest] of [...manifests.entries()].sort(([, a], [, b]) => rank(a) - rank(b))) {
    applied[index] = await api.apply(manifest, { manager: "stowage", namespace, force: true }).catch((error) => {
      const subject = `${manifest.kind} ${manifest.metadata?.name ?? ""}`.trim();
      if (!(error instanceof StatusError)) throw error;
      throw new StatusError(error.code, error.reason, `${subject}: ${messageOf(error)}`, error.details);
    });
  }
  return applied;
}
