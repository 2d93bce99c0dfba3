import { groupOf, type Kind, MutatingWebhooks, Namespaces } from "../../kube/kinds.js";
import type { KubeObject, LabelSelector } from "../../kube/objects.js";
import { matchesSelector } from "../../kube/selectors.js";
import type { Fork } from "../fork/fork.js";

interface Webhook {
  name: string;
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  rules?: { operations?: string[]; apiGroups?: string[]; resources?: string[] }[];
}

function covers(allowed: string[] | undefined, value: string): boolean {
  return (
    allowed?.some(
      (entry) =>
        entry === value || entry.startsWith("*") || entry.startsWith(`${value}/scale`) || entry === `${value}/*`,
    ) ?? false
  );
}

/** The names of the mutating webhooks that the real server would have shown this write to. */
export function webhooksFor(fork: Fork, kind: Kind, operation: "CREATE" | "UPDATE", states: KubeObject[]): string[] {
  const [object] = states;
  const namespace = object?.kind === Namespaces.kind ? object : fork.origin.get(Namespaces, object?.metadata.namespace);
  const configurations = [...fork.origin.all(MutatingWebhooks), ...fork.all(MutatingWebhooks)] as (KubeObject & {
    webhooks?: Webhook[];
  })[];
  const names = configurations
    .flatMap(({ webhooks }) => webhooks ?? [])
    .filter(
      ({ rules, namespaceSelector = {}, objectSelector = {} }) =>
        rules?.some(
          (rule) =>
            covers(rule.operations, operation) &&
            covers(rule.apiGroups, groupOf(kind.apiVersion)) &&
            covers(rule.resources, kind.plural),
        ) &&
        (!namespace || matchesSelector(namespace.metadata.labels, namespaceSelector)) &&
        states.some(({ metadata }) => matchesSelector(metadata.labels, objectSelector)),
    )
    .map(({ name }) => name);
  return [...new Set(names)];
}
