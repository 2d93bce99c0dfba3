import { Definitions, Namespaces, resourceOf } from "../../kube/kinds.js";
import { isTerminating } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import { forbidden, notFound, StatusError } from "../../kube/status.js";
import type { Write } from "../resource.js";

/** Nothing new may enter a namespace, or a custom kind, that is missing or being deleted. */
export function admitNewcomer({ metadata }: KubeObject, { resource, transaction }: Write): void {
  const definition = resource.isCustom && transaction.get(resourceOf(Definitions), resource.collection);
  if (definition && isTerminating(definition)) {
    throw new StatusError(
      405,
      "MethodNotAllowed",
      "create not allowed while custom resource definition is terminating",
    );
  }
  if (!metadata.namespace) return;
  const namespace = transaction.get(Namespaces.plural, metadata.namespace);
  if (!namespace) throw notFound(Namespaces, metadata.namespace);
  if (!isTerminating(namespace)) return;
  const why = `unable to create new content in namespace ${metadata.namespace} because it is being terminated`;
  const { message, details } = forbidden(resource, metadata.name ?? metadata.generateName, why);
  const cause = { reason: "NamespaceTerminating", message: `namespace ${metadata.namespace} is being terminated` };
  throw new StatusError(403, "Forbidden", message, { ...details, causes: [{ ...cause, field: "metadata.namespace" }] });
}
