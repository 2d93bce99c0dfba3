import { dnsLabel, dnsSubdomain, qualifiedName } from "../../kube/formats.js";
import { fieldOf } from "../../kube/json.js";
import type { PodAffinityTerm, PodSpec, PodTemplate, PodVolume, Toleration } from "../../kube/objects.js";
import { validateContainer, validateRelativePath } from "./containers.js";
import type { Field } from "./field.js";
import { validateAnnotations, validateLabels } from "./metadata.js";
import { validateLabelSelector, validateNodeSelector, validateNodeTerm } from "./selectors.js";
import { sourcesIn, validateClaimSpec, validateSource } from "./storage.js";

export const TAINT_EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";

/** Each item becomes a file, which must land inside its volume. */
function validateFiles(source: Pick<PodVolume, "configMap" | "downwardAPI"> & { secret?: object }, at: Field): void {
  for (const name of ["configMap", "secret", "downwardAPI"] as const) {
    const items = fieldOf(source[name], "items") as { path: string }[] | undefined;
    at.child(`${name}.items`).each(items, ({ path }, at) => {
      if (!at.child("path").present(path)) return;
      validateRelativePath(path, at.child("path"));
      if (path.startsWith("..") && !path.startsWith("../")) at.child("path").invalid(path, "must not start with '..'");
    });
  }
}

/** Gives the volumes that containers may mount: those without faults. */
function validateVolumes(volumes: PodVolume[] | undefined, at: Field): Map<string, PodVolume> {
  const sound = new Map<string, PodVolume>();
  at.each(volumes, (volume, at) => {
    const faultsBefore = at.causes.length;
    validateSource(volume, sourcesIn(volume, "core.v1.Volume"), at);
    validateFiles(volume, at);
    at.child("projected.sources").each(volume.projected?.sources, validateFiles);
    const template = volume.ephemeral?.volumeClaimTemplate;
    if (template) validateClaimSpec(template.spec, at.child("ephemeral.volumeClaimTemplate.spec"));
    if (at.child("name").present(volume.name)) at.child("name").matches(volume.name, dnsLabel);
    if (sound.has(volume.name)) at.child("name").duplicate(volume.name);
    if (at.causes.length === faultsBefore) sound.set(volume.name, volume);
  });
  return sound;
}

function validateAffinityTerm({ labelSelector, namespaceSelector, topologyKey }: PodAffinityTerm, at: Field): void {
  validateLabelSelector(labelSelector, at.child("labelSelector"));
  validateLabelSelector(namespaceSelector, at.child("namespaceSelector"));
  at.child("topologyKey").present(topologyKey, "can not be empty");
  at.child("topologyKey").matches(topologyKey, qualifiedName);
}

function validateWeight(weight: number, at: Field): void {
  if (weight < 1 || weight > 100) at.child("weight").invalid(weight, "must be in the range 1-100");
}

function validateAffinity(affinity: NonNullable<PodSpec["affinity"]>, at: Field): void {
  validateNodeSelector(affinity.nodeAffinity?.[REQUIRED], at.child(`nodeAffinity.${REQUIRED}`));
  at.child(`nodeAffinity.${PREFERRED}`).each(affinity.nodeAffinity?.[PREFERRED], ({ weight, preference }, at) => {
    validateWeight(weight, at);
    validateNodeTerm(preference, at.child("preference"));
  });
  for (const name of ["podAffinity", "podAntiAffinity"] as const) {
    at.child(`${name}.${REQUIRED}`).each(affinity[name]?.[REQUIRED], validateAffinityTerm);
    at.child(`${name}.${PREFERRED}`).each(affinity[name]?.[PREFERRED], ({ weight, podAffinityTerm }, at) => {
      validateWeight(weight, at);
      validateAffinityTerm(podAffinityTerm, at.child("podAffinityTerm"));
    });
  }
}

function validateToleration({ key, operator, value, effect, tolerationSeconds }: Toleration, at: Field): void {
  at.child("key").matches(key, qualifiedName);
  const ofOperator = at.child("operator");
  if (!key && operator !== "Exists") {
    const why = 'operator must be Exists when `key` is empty, which means "match all values and all keys"';
    ofOperator.invalid(operator ?? "", why);
  }
  if (tolerationSeconds !== undefined && effect !== "NoExecute") {
    at.child("effect").invalid(effect ?? "", "effect must be 'NoExecute' when `tolerationSeconds` is set");
  }
  if (operator === "Exists" && value) ofOperator.invalid(value, "value must be empty when `operator` is 'Exists'");
  ofOperator.oneOf(operator, ["Equal", "Exists"]);
  at.child("effect").oneOf(effect, TAINT_EFFECTS);
}

export function validatePodSpec(spec: PodSpec, at: Field): void {
  const volumes = validateVolumes(spec.volumes, at.child("volumes"));
  const names = new Set<string>();
  at.child("containers").present(spec.containers);
  for (const list of ["containers", "initContainers"] as const) {
    at.child(list).each(spec[list], (container, at) => {
      validateContainer(container, at, volumes);
      at.child("name").unique(container.name, names);
    });
  }
  at.child("restartPolicy").oneOf(spec.restartPolicy, ["Always", "OnFailure", "Never"]);
  at.child("dnsPolicy").oneOf(fieldOf(spec, "dnsPolicy"), [
    "ClusterFirstWithHostNet",
    "ClusterFirst",
    "Default",
    "None",
  ]);
  validateLabels(spec.nodeSelector, at.child("nodeSelector"));
  if (spec.affinity) validateAffinity(spec.affinity, at.child("affinity"));
  at.child("topologySpreadConstraints").each(spec.topologySpreadConstraints, (constraint, at) => {
    if (constraint.maxSkew <= 0) at.child("maxSkew").invalid(constraint.maxSkew, "must be greater than zero");
    at.child("topologyKey").present(constraint.topologyKey, "can not be empty");
    at.child("whenUnsatisfiable").oneOf(constraint.whenUnsatisfiable, ["DoNotSchedule", "ScheduleAnyway"]);
    validateLabelSelector(constraint.labelSelector, at.child("labelSelector"));
  });
  at.child("serviceAccountName").matches(spec.serviceAccountName, dnsSubdomain);
  at.child("nodeName").matches(spec.nodeName, dnsSubdomain);
  at.child("activeDeadlineSeconds").between(spec.activeDeadlineSeconds, 1, 2 ** 31 - 1);
  at.child("hostname").matches(spec.hostname, dnsLabel);
  at.child("subdomain").matches(spec.subdomain, dnsLabel);
  at.child("tolerations").each(spec.tolerations, validateToleration);
}

export function validatePodTemplate({ metadata, spec }: PodTemplate, at: Field): void {
  validateLabels(metadata?.labels, at.child("labels"));
  validateAnnotations(metadata?.annotations, at.child("annotations"));
  validatePodSpec(spec, at.child("spec"));
}
