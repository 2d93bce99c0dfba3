import { UserError } from "../kube/errors.js";
import { Claims, groupOf, type Kind, Namespaces } from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { SURVEYED_KINDS, type Survey } from "./survey.js";
import { called } from "./words.js";

const SHORT_NAMES: Record<string, string[]> = {
  PersistentVolumeClaim: ["pvc", "claim"],
  PersistentVolume: ["pv", "volume"],
  StorageClass: ["sc", "class"],
  VolumeSnapshot: ["vs", "snapshot"],
  StatefulSet: ["sts"],
  Deployment: ["deploy"],
  ReplicaSet: ["rs"],
  DaemonSet: ["ds"],
  CronJob: ["cj"],
  Pod: ["po"],
  Node: ["no"],
  Namespace: ["ns"],
};

export interface Reference {
  kind: Kind;
  namespace: string | undefined;
  name: string;
}

/** Reads "pvc/data" as kubectl would. */
export function parseReference(text: string, namespace: string): Reference {
  const [word = "", name, ...extra] = text.split("/");
  if (!word || !name || extra.length > 0)
    throw new UserError(`"${text}" is not of the form KIND/NAME, such as pvc/data`);
  const [noun = "", ...group] = word.toLowerCase().split(".");
  const kind = SURVEYED_KINDS.find(
    (candidate) =>
      [candidate.kind.toLowerCase(), candidate.plural, ...(SHORT_NAMES[candidate.kind] ?? [])].includes(noun) &&
      (group.length === 0 || group.join(".") === groupOf(candidate.apiVersion)),
  );
  if (!kind)
    throw new UserError(
      `"${word}" is not a kind that has to do with storage; try pvc, pv, pod, sts, deploy, sc, node or ns`,
    );
  return { kind, namespace: kind.namespaced ? namespace : undefined, name };
}

export function lookUp({ kind, namespace, name }: Reference, survey: Survey): KubeObject {
  const object = survey.get(kind, keyFor(namespace, name));
  if (object) return object;
  const isInhabited = kind === Namespaces && survey.all(Claims).some(({ metadata }) => metadata.namespace === name);
  // A saved namespace rarely includes its own object.
  if (isInhabited)
    return {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      metadata: { name, uid: "", resourceVersion: "", creationTimestamp: "" },
    };
  const subject = called({ kind: kind.kind, namespace, name });
  const elsewhere = survey.all(kind).find(({ metadata }) => metadata.name === name)?.metadata.namespace;
  if (elsewhere) throw new UserError(`there is no ${subject}; for the one in ${elsewhere}, pass -n ${elsewhere}`);
  if (survey.sight.from === "file") throw new UserError(`the file holds no ${subject}`);
  throw new UserError(
    survey.sees(kind, namespace)
      ? `there is no ${subject}`
      : `this user may not list ${kind.plural}, so ${subject} cannot be read`,
  );
}

export function onlyNamespaceOf(survey: Survey): string | undefined {
  const [only, ...others] = new Set(survey.all(Claims).map(({ metadata }) => metadata.namespace));
  return others.length === 0 ? only : undefined;
}

/** Refuses to give an empty answer, which would pass for a clean one, about a place that was not seen. */
export function requireSightOf(namespace: string | undefined, survey: Survey): void {
  const holds = (kind: Kind): boolean =>
    survey.all(kind).some(({ metadata }) => !namespace || metadata.namespace === namespace);
  if (holds(Claims)) return;
  const place = namespace ? ` in namespace ${namespace}` : "";
  if (survey.sight.from === "cluster" && !survey.sees(Claims, namespace))
    throw new UserError(`this user may not list claims${place}`);
  if (
    namespace
      ? survey.get(Namespaces, namespace) || SURVEYED_KINDS.some(holds)
      : survey.sight.from === "cluster" || SURVEYED_KINDS.some(holds)
  )
    return;
  if (survey.sight.from === "file") throw new UserError(`the file holds nothing that has to do with storage${place}`);
  if (survey.sees(Namespaces)) throw new UserError(`there is no namespace ${namespace}`);
}
