import { dnsLabel } from "../../kube/formats.js";
import { isTerminating, withMetadata } from "../../kube/metadata.js";
import { Finalizer } from "../../kube/names.js";
import type { Namespace } from "../../kube/objects.js";
import { forbidden } from "../../kube/status.js";
import type { Behaviour } from "../resource.js";
import { AGE, text } from "../tables/columns.js";

const NAME_LABEL = "kubernetes.io/metadata.name";
const PERMANENT = ["default", "kube-system", "kube-public"];

function withNameLabel(namespace: Namespace): Namespace {
  const { name, labels } = namespace.metadata;
  return !name || labels?.[NAME_LABEL] === name
    ? namespace
    : withMetadata(namespace, { labels: { ...labels, [NAME_LABEL]: name } });
}

export const namespaceBehaviour: Behaviour<Namespace> = {
  nameFormat: dnsLabel,
  complete: withNameLabel,
  // Only the finalize subresource changes the finalizers of the spec.
  prepare(namespace, old) {
    const spec = old?.spec ?? {
      finalizers: [...new Set([...(namespace.spec?.finalizers ?? []), Finalizer.namespace])],
    };
    return withNameLabel({ ...namespace, spec });
  },
  validateStatus(namespace, at) {
    const phase = isTerminating(namespace) ? "Terminating" : "Active";
    if (namespace.status?.phase === phase) return;
    const when = `\`deletionTimestamp\` is ${isTerminating(namespace) ? "not " : ""}empty`;
    at.child("status.Phase").invalid(namespace.status?.phase, `may only be '${phase}' if ${when}`);
  },
  beginDeletion(namespace, { resource }) {
    const { name } = namespace.metadata;
    if (PERMANENT.includes(name)) throw forbidden(resource, name, "this namespace may not be deleted");
    return { ...namespace, status: { ...namespace.status, phase: "Terminating" } };
  },
  isHeld: ({ spec }) => !!spec?.finalizers?.length,
  returnsDeleted: true,
  columns: [text("Status", "status.phase"), AGE],
  selectableFields: { "status.phase": ({ status }) => status?.phase },
};
