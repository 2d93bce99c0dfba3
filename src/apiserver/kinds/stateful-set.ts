import { dnsLabel } from "../../kube/formats.js";
import { fieldOf, sameJson, withValueAt } from "../../kube/json.js";
import type { PodTemplate, StatefulSet } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import { AGE, containerColumns, text, wide } from "../tables/columns.js";
import type { Field } from "../validation/field.js";
import { validateClaimSpec } from "../validation/storage.js";
import { validateWorkload } from "../validation/workloads.js";

type Spec = StatefulSet["spec"];

const FIXED = ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"] as const;
const UPDATABLE =
  "'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds'";

/** Each claim template is a volume of the pods, and replaces any other of its name. */
function templateWithClaims({ template, volumeClaimTemplates = [] }: Spec): PodTemplate {
  const names = new Set(volumeClaimTemplates.map(({ metadata }) => metadata?.name ?? ""));
  const claims = [...names].map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  const others = template.spec.volumes?.filter(({ name }) => !names.has(name)) ?? [];
  return withValueAt(template, ["spec", "volumes"], [...claims, ...others]);
}

function validateSpec(spec: Spec, at: Field, old: Spec | undefined): void {
  const { podManagementPolicy, updateStrategy = {}, persistentVolumeClaimRetentionPolicy: retention } = spec;
  if (podManagementPolicy !== "OrderedReady" && podManagementPolicy !== "Parallel") {
    at.child("podManagementPolicy").invalid(podManagementPolicy, "must be 'OrderedReady' or 'Parallel'");
  }
  const { type, rollingUpdate } = updateStrategy;
  const ofRolling = at.child("updateStrategy.rollingUpdate");
  if (type === "RollingUpdate") ofRolling.child("partition").nonNegative(rollingUpdate?.partition);
  else if (type !== "OnDelete")
    at.child("updateStrategy").invalid(updateStrategy, "must be 'RollingUpdate' or 'OnDelete'");
  else if (rollingUpdate) ofRolling.invalid(rollingUpdate, "only allowed for updateStrategy 'RollingUpdate'");
  for (const when of ["whenDeleted", "whenScaled"] as const) {
    at.child(`persistentVolumeClaimRetentionPolicy.${when}`).oneOf(retention?.[when], ["Retain", "Delete"]);
  }
  if (!old) {
    at.child("volumeClaimTemplates").each(spec.volumeClaimTemplates, (claim, at) =>
      validateClaimSpec(claim.spec, at.child("spec")),
    );
    if (spec.serviceName) at.child("serviceName").matches(spec.serviceName, dnsLabel);
  }
  at.child("replicas").nonNegative(spec.replicas);
  at.child("ordinals.start").nonNegative(spec.ordinals?.start);
  validateWorkload("StatefulSet", spec, at, spec.template === old?.template ? undefined : templateWithClaims(spec));
}

export const statefulSetBehaviour: Behaviour<StatefulSet> = {
  nameFormat: dnsLabel,
  prepare(set) {
    // The gate that would allow it, MaxUnavailableStatefulSet, is off.
    if (fieldOf(set.spec.updateStrategy?.rollingUpdate, "maxUnavailable") === undefined) return set;
    return withValueAt(set, ["spec", "updateStrategy", "rollingUpdate", "maxUnavailable"], undefined);
  },
  validate({ spec }, at, old) {
    if (spec === old?.spec) return;
    validateSpec(spec, at.child("spec"), old?.spec);
    if (old && FIXED.some((field) => !sameJson(spec[field], old.spec[field]))) {
      at.child("spec").forbidden(`updates to statefulset spec for fields other than ${UPDATABLE} are forbidden`);
    }
  },
  countsGenerations: true,
  columns: [
    text("Ready", ({ spec, status }) => `${status?.readyReplicas ?? 0}/${spec.replicas}`),
    AGE,
    ...containerColumns().map(wide),
  ],
};
