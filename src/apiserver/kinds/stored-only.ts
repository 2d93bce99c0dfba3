/* Kinds that are stored and watched, and that nothing in the cluster acts on. */
import { pathSegment } from "../../kube/formats.js";
import { sameJson, valueAt } from "../../kube/json.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import {
  AGE,
  containerColumns,
  count,
  firstFew,
  flag,
  NONE,
  selectorColumn,
  text,
  UNSET,
  wide,
} from "../tables/columns.js";

function listAt<T>(object: KubeObject, path: string): T[] {
  return (valueAt(object, path.split(".")) as T[] | undefined) ?? [];
}

/** Says on each write that the object will have no effect. */
function inert(what: string): Pick<Behaviour, "guard" | "countsGenerations"> {
  return {
    guard: (_object, _old, { resource, warn }) => warn(`Stowage stores this ${resource.kind} but ${what}`),
    countsGenerations: true,
  };
}

export const webhooksBehaviour: Behaviour = {
  ...inert("calls no webhooks"),
  columns: [count("Webhooks", (object) => listAt(object, "webhooks").length), AGE],
};

export const admissionPolicyBehaviour: Behaviour = inert("enforces no admission policies");

export const apiServiceBehaviour: Behaviour = { ...inert("serves no aggregated APIs"), nameFormat: pathSegment };

export const roleBehaviour: Behaviour = { nameFormat: pathSegment, createsOnUpdate: true };

interface Binding extends KubeObject {
  roleRef: { kind: string; name: string };
  subjects?: { kind: string; name: string; namespace?: string }[];
}

function subjectsOf(wanted: string): (binding: Binding) => string | undefined {
  return ({ subjects }) =>
    subjects
      ?.filter(({ kind }) => kind === wanted)
      .map(({ name, namespace = "" }) => (wanted === "ServiceAccount" ? `${namespace}/${name}` : name))
      .join(", ");
}

export const roleBindingBehaviour: Behaviour<Binding> = {
  nameFormat: pathSegment,
  createsOnUpdate: true,
  validate({ roleRef, metadata }, at, old) {
    at.child("roleRef.kind").oneOf(roleRef.kind, metadata.namespace ? ["Role", "ClusterRole"] : ["ClusterRole"]);
    at.child("roleRef.name").present(roleRef.name);
    if (old && !sameJson(roleRef, old.roleRef)) at.child("roleRef").invalid(roleRef, "cannot change roleRef");
  },
  columns: [
    text("Role", ({ roleRef }) => `${roleRef.kind}/${roleRef.name}`),
    AGE,
    ...["User", "Group", "ServiceAccount"].map((kind) => wide(text(`${kind}s`, subjectsOf(kind)))),
  ],
};

export const serviceAccountBehaviour: Behaviour = {
  returnsDeleted: true,
  columns: [count("Secrets", (account) => listAt(account, "secrets").length), AGE],
};

export const ingressBehaviour: Behaviour = {
  countsGenerations: true,
  columns: [
    text("Class", "spec.ingressClassName", NONE),
    text(
      "Hosts",
      (ingress) => firstFew(listAt<{ host?: string }>(ingress, "spec.rules").flatMap(({ host }) => host ?? [])),
      "*",
    ),
    text("Address", (ingress) =>
      listAt<{ ip?: string; hostname?: string }>(ingress, "status.loadBalancer.ingress").map(
        ({ ip, hostname }) => ip ?? hostname,
      ),
    ),
    text("Ports", (ingress) => (listAt(ingress, "spec.tls").length > 0 ? "80, 443" : "80")),
    AGE,
  ],
};

export const ingressClassBehaviour: Behaviour = {
  countsGenerations: true,
  columns: [text("Controller", "spec.controller"), text("Parameters", "spec.parameters.name", NONE), AGE],
};

export const networkPolicyBehaviour: Behaviour = {
  countsGenerations: true,
  columns: [selectorColumn("Pod-Selector", "spec.podSelector"), AGE],
};

export const priorityClassBehaviour: Behaviour = {
  countsGenerations: true,
  columns: [
    count("Value", "value"),
    flag("Global-Default", "globalDefault"),
    AGE,
    text("PreemptionPolicy", "preemptionPolicy"),
  ],
};

export const runtimeClassBehaviour: Behaviour = { columns: [text("Handler", "handler"), AGE] };

export const podTemplateBehaviour: Behaviour = {
  countsGenerations: true,
  columns: [...containerColumns("template"), selectorColumn("Pod Labels", "template.metadata.labels", true)],
};

export const capacityBehaviour: Behaviour = {
  columns: [text("StorageClassName", "storageClassName"), text("Capacity", "capacity", UNSET), AGE],
};

/** An IPv6 address is not a DNS name. */
export const ipAddressBehaviour: Behaviour = { nameFormat: pathSegment };
