import type { ListOptions } from "../../kube/cluster.js";
import { textOf } from "../../kube/json.js";
import type { KubeObject } from "../../kube/objects.js";
import { parseFieldSelector, parseLabelSelector } from "../../kube/selector-syntax.js";
import { matchesSelector } from "../../kube/selectors.js";
import { badRequest } from "../../kube/status.js";
import type { Resource } from "../resource.js";

export type Filter = (object: KubeObject) => boolean;

function readerOf(
  { behaviour: { selectableFields }, isCustom }: Resource,
  field: string,
): (object: KubeObject) => unknown {
  if (field === "metadata.name") return ({ metadata }) => metadata.name;
  if (field === "metadata.namespace") return ({ metadata }) => metadata.namespace;
  const reader = selectableFields && Object.hasOwn(selectableFields, field) && selectableFields[field];
  if (reader) return reader;
  if (selectableFields || isCustom) throw badRequest(`field label not supported: ${field}`);
  throw badRequest(`"${field}" is not a known field selector: only "metadata.name", "metadata.namespace"`);
}

/** Which objects a list or watch asks for. It is given objects in the resource's own version. */
export function filterFor(
  resource: Resource,
  { namespace, labelSelector = "", fieldSelector = "" }: ListOptions,
): Filter {
  const labels = parseLabelSelector(labelSelector);
  const fields = parseFieldSelector(fieldSelector).map((each) => ({ ...each, read: readerOf(resource, each.field) }));
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    matchesSelector(object.metadata.labels, labels) &&
    fields.every(({ read, value, isNegated }) => (textOf(read(object) ?? "") === value) !== isNegated);
}
