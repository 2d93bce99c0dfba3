import type { IntOrPercent, PodTemplate, WorkloadSpec } from "../../kube/objects.js";
import { matchesSelector } from "../../kube/selectors.js";
import type { Field } from "./field.js";
import { validatePodTemplate } from "./pod-spec.js";
import { validateLabelSelector } from "./selectors.js";

export function validateSelectsTemplate({ selector, template }: WorkloadSpec, at: Field): void {
  const labels = template.metadata?.labels;
  if (matchesSelector(labels, selector)) return;
  at.child("template.metadata.labels").invalid(labels, "`selector` does not match template `labels`");
}

/** The selector and template of a workload whose pods run for ever. `checked` is the template as its pods will have it. */
export function validateWorkload(kind: string, spec: WorkloadSpec, at: Field, checked: PodTemplate | undefined): void {
  const { selector, template } = spec;
  at.child("minReadySeconds").nonNegative(spec.minReadySeconds);
  if (at.child("selector").present(selector)) {
    validateLabelSelector(selector, at.child("selector"));
    if (!selector.matchLabels && !selector.matchExpressions) {
      const noun = kind === "ReplicaSet" ? "deployment" : kind.toLowerCase();
      at.child("selector").invalid(selector, `empty selector is invalid for ${noun}`);
    }
  }
  validateSelectsTemplate(spec, at);
  if (checked) validatePodTemplate(checked, at.child("template"));
  at.child("template.spec.restartPolicy").oneOf(template.spec.restartPolicy, ["Always"]);
  if (template.spec.activeDeadlineSeconds !== undefined) {
    const owner = kind === "Deployment" ? "ReplicaSet" : kind;
    at.child("template.spec.activeDeadlineSeconds").forbidden(`activeDeadlineSeconds in ${owner} is not Supported`);
  }
}

export function validateIntOrPercent(value: IntOrPercent | undefined, at: Field, mayExceedAll = false): void {
  if (typeof value !== "string") at.nonNegative(value);
  else if (!/^\d+%$/.test(value)) {
    const examples = "(e.g. '1%',  or '93%', regex used for validation is '[0-9]+%')";
    at.invalid(value, `a valid percent string must be a numeric string followed by an ending '%' ${examples}`);
  } else if (!mayExceedAll && Number.parseInt(value, 10) > 100) at.invalid(value, "must not be greater than 100%");
}

export function isZero(value: IntOrPercent | undefined): boolean {
  return Number.parseInt(String(value ?? 0), 10) === 0;
}
