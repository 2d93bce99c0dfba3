import { labelValue, qualifiedName } from "../../kube/formats.js";
import type { LabelSelector, NodeSelector, NodeSelectorTerm, Requirement } from "../../kube/objects.js";
import type { Field } from "./field.js";
import { validateLabels } from "./metadata.js";

function validateRequirement({ key, operator, values = [] }: Requirement, at: Field, comparesNumbers: boolean): void {
  const ofValues = at.child("values");
  if (operator === "In" || operator === "NotIn") {
    if (values.length === 0) ofValues.required("must be specified when `operator` is 'In' or 'NotIn'");
  } else if (operator === "Exists" || operator === "DoesNotExist") {
    if (values.length > 0) ofValues.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
  } else if (comparesNumbers && (operator === "Gt" || operator === "Lt")) {
    if (values.length !== 1) ofValues.required("must be specified single value when `operator` is 'Lt' or 'Gt'");
  } else {
    at.child("operator").invalid(operator, "not a valid selector operator");
  }
  at.child("key").matches(key, qualifiedName);
  ofValues.each(values, (value, at) => at.matches(value, labelValue));
}

export function validateLabelSelector(selector: LabelSelector | undefined, at: Field): void {
  if (!selector) return;
  validateLabels(selector.matchLabels, at.child("matchLabels"));
  at.child("matchExpressions").each(selector.matchExpressions, (each, at) => validateRequirement(each, at, false));
}

export function validateNodeTerm({ matchExpressions, matchFields }: NodeSelectorTerm, at: Field): void {
  at.child("matchExpressions").each(matchExpressions, (each, at) => validateRequirement(each, at, true));
  at.child("matchFields").each(matchFields, ({ key, operator, values }, at) => {
    if (operator !== "In" && operator !== "NotIn")
      at.child("operator").invalid(operator, "not a valid selector operator");
    else if (values?.length !== 1) {
      at.child("values").required("must be only one value when `operator` is 'In' or 'NotIn' for node field selector");
    }
    if (key !== "metadata.name") at.child("key").invalid(key, "not a valid field selector key");
  });
}

export function validateNodeSelector(selector: NodeSelector | undefined, at: Field): void {
  const terms = at.child("nodeSelectorTerms");
  if (selector && terms.present(selector.nodeSelectorTerms, "must have at least one node selector term")) {
    terms.each(selector.nodeSelectorTerms, validateNodeTerm);
  }
}
