import {
  ClusterRoleBindings,
  ClusterRoles,
  Jobs,
  type Kind,
  objectsOf,
  Pods,
  RoleBindings,
  Roles,
} from "../../kube/kinds.js";
import { annotationOf, keyOf } from "../../kube/metadata.js";
import type { KubeObject, PodSpec } from "../../kube/objects.js";
import type { Fork } from "../fork/fork.js";
import { podSpecOf } from "../workloads.js";
import type { Doubt, Reach } from "./reach.js";

interface Binding extends KubeObject {
  subjects?: { kind: string; name: string; namespace?: string }[];
  roleRef: { kind: string; name: string };
}

interface Role extends KubeObject {
  rules?: { verbs: string[]; resources?: string[] }[];
}

const READING_VERBS = ["get", "list", "watch"];
/** Resources through which no disk can be harmed. Any other, an operator's included, might do. */
const HARMLESS =
  /^(secrets|configmaps|events|leases|endpoints|services|tokenreviews|subjectaccessreviews|.*webhookconfigurations|apiservices)(\/|$)/;
const RBAC_KINDS: Kind[] = [Roles, RoleBindings, ClusterRoles, ClusterRoleBindings];

/** All that the fork has seen or can read of RBAC, the roles that a hook makes and removes again included. */
async function readAccessRules({ origin, journal }: Fork): Promise<{ objects: KubeObject[]; complete: boolean }> {
  const lists = await Promise.all(
    RBAC_KINDS.map((kind) => origin.source.live?.list(kind, undefined).catch(() => undefined)),
  );
  const seen = [...RBAC_KINDS.flatMap((kind) => origin.all(kind)), ...journal.entries.map(({ object }) => object)];
  return { objects: [...seen, ...lists.flatMap((list) => list ?? [])], complete: lists.every(Boolean) };
}

/** Where a pod could change things through the API: namespaces, with undefined for the whole cluster. */
function writableBy(
  spec: PodSpec,
  namespace: string,
  { objects, complete }: { objects: KubeObject[]; complete: boolean },
): (string | undefined)[] {
  const account = spec.serviceAccountName ?? "default";
  const groups = ["system:authenticated", "system:serviceaccounts", `system:serviceaccounts:${namespace}`];
  const bindings = (
    [...objectsOf(objects, RoleBindings), ...objectsOf(objects, ClusterRoleBindings)] as Binding[]
  ).filter(({ subjects, metadata }) =>
    subjects?.some((subject) =>
      subject.kind === "Group"
        ? groups.includes(subject.name)
        : subject.name === account && (subject.namespace ?? metadata.namespace) === namespace,
    ),
  );
  const canHarm = ({ roleRef, metadata }: Binding): boolean => {
    const roles = (objects as Role[]).filter(
      (role) =>
        role.kind === roleRef.kind &&
        role.metadata.name === roleRef.name &&
        (role.metadata.namespace ?? metadata.namespace) === metadata.namespace,
    );
    const harmful = ({ verbs, resources = [] }: NonNullable<Role["rules"]>[number]): boolean =>
      verbs.some((verb) => !READING_VERBS.includes(verb)) &&
      resources.some((resource) => !HARMLESS.test(resource) && !resource.startsWith("selfsubject"));
    return roles.length === 0 || roles.some(({ rules }) => rules?.some(harmful));
  };
  const granted = bindings.filter(canHarm).map(({ metadata }) => metadata.namespace);
  return complete || bindings.length > 0 || account === "default" ? granted : [namespace];
}

/** A fork runs no image, so what a Job or hook would do with its claims and its account cannot be told. */
export async function hookDoubts(fork: Fork, reach: Reach): Promise<Doubt[]> {
  const hooks = fork.journal.entries
    .filter(
      ({ byUser, before, object }) =>
        byUser &&
        !before &&
        (object.kind === Jobs.kind || (object.kind === Pods.kind && annotationOf(object, "helm.sh/hook"))),
    )
    .map(({ object }) => object);
  if (hooks.length === 0) return [];
  const accessRules = await readAccessRules(fork);
  return hooks.flatMap((hook) => {
    const spec = podSpecOf(hook);
    const subject = `${hook.kind} ${keyOf(hook)} is not run in a preview`;
    const places = spec ? writableBy(spec, hook.metadata.namespace ?? "", accessRules) : [];
    return [
      { why: `${subject}, and it mounts the claim`, volumes: reach.of(hook) },
      {
        why: `${subject}, and its account may change things through the API`,
        volumes: places.flatMap((place) => reach.within(place)),
      },
    ];
  });
}
