import { isTrue } from "../../kube/conditions.js";
import { fieldOf, sameJson, withValueAt } from "../../kube/json.js";
import { isTerminating, withMetadata } from "../../kube/metadata.js";
import type { Job, KubeObject, PodTemplate } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import {
  AGE,
  containerColumns,
  count,
  humanDuration,
  NONE,
  selectorColumn,
  since,
  text,
  WORKLOAD_DETAILS,
  wide,
} from "../tables/columns.js";
import type { Field } from "../validation/field.js";
import { validatePodTemplate } from "../validation/pod-spec.js";
import { validateLabelSelector } from "../validation/selectors.js";
import { validateSelectsTemplate } from "../validation/workloads.js";

type Spec = Job["spec"] & { manualSelector?: boolean; podFailurePolicy?: object; backoffLimitPerIndex?: number };

const UID_LABEL = "batch.kubernetes.io/controller-uid";
const COUNTS = [
  "parallelism",
  "completions",
  "activeDeadlineSeconds",
  "backoffLimit",
  "ttlSecondsAfterFinished",
] as const;

/** A Job gets these defaults, while a CronJob's template does not. */
function complete(job: Job): Job {
  const given: Spec = job.spec;
  const defaults = {
    completions: given.parallelism === undefined ? 1 : undefined,
    parallelism: 1,
    backoffLimit: given.backoffLimitPerIndex === undefined ? 6 : 2 ** 31 - 1,
    completionMode: "NonIndexed",
    suspend: false,
    manualSelector: false,
    podReplacementPolicy: given.podFailurePolicy ? "Failed" : "TerminatingOrFailed",
  };
  const missing = Object.entries(defaults).filter(
    ([key, value]) => value !== undefined && fieldOf(given, key) === undefined,
  );
  return withTemplateLabels(missing.length > 0 ? { ...job, spec: { ...given, ...Object.fromEntries(missing) } } : job);
}

function withTemplateLabels(job: Job): Job {
  return job.metadata.labels ? job : withMetadata(job, { labels: job.spec.template.metadata?.labels });
}

function withGeneratedSelector(job: Job): Job {
  const { name, uid } = job.metadata;
  const { template, selector } = job.spec;
  const generated = { "job-name": name, "batch.kubernetes.io/job-name": name, "controller-uid": uid, [UID_LABEL]: uid };
  const labels = { ...generated, ...template.metadata?.labels };
  const spec = {
    ...withValueAt(job.spec, ["template", "metadata", "labels"], labels),
    selector: { ...selector, matchLabels: { [UID_LABEL]: uid, ...selector?.matchLabels } },
  };
  const inherits = sameJson(job.metadata.labels, template.metadata?.labels);
  return withMetadata({ ...job, spec }, { labels: inherits ? labels : job.metadata.labels });
}

function validateSpec(spec: Spec, at: Field): void {
  for (const field of COUNTS) at.child(field).nonNegative(spec[field]);
  at.child("completionMode").oneOf(spec.completionMode, ["NonIndexed", "Indexed"]);
  if (spec.completionMode === "Indexed" && spec.completions === undefined) {
    at.child("completions").required("when completion mode is Indexed");
  }
  validatePodTemplate(spec.template, at.child("template"));
  if (spec.template.spec.restartPolicy === "Always") {
    at.child("template.spec.restartPolicy").required('valid values: "OnFailure", "Never"');
  }
}

/** Where its pods go may change for as long as a Job has never run. */
function fixedPart(template: PodTemplate, { spec, status }: Job): object {
  if (!spec.suspend || status?.startTime) return template;
  return {
    ...template.spec,
    affinity: undefined,
    nodeSelector: undefined,
    tolerations: undefined,
    schedulingGates: undefined,
  };
}

function statusOf(job: Job): string {
  const ended = ["Complete", "Failed"].find((type) => isTrue(job, type));
  if (ended || isTerminating(job)) return ended ?? "Terminating";
  return ["Suspended", "FailureTarget", "SuccessCriteriaMet"].find((type) => isTrue(job, type)) ?? "Running";
}

function completionsOf({ spec: { completions, parallelism = 0 }, status }: Job): string {
  return `${status?.succeeded ?? 0}/${completions ?? (parallelism > 1 ? `1 of ${parallelism}` : 1)}`;
}

function durationOf({ status: { startTime, completionTime } = {} }: Job, nowMs: number): string | undefined {
  return startTime && humanDuration((completionTime ? Date.parse(completionTime) : nowMs) - Date.parse(startTime));
}

export const jobBehaviour: Behaviour<Job> = {
  complete,
  prepare: (job, old) => (old || (job.spec as Spec).manualSelector ? job : withGeneratedSelector(job)),
  validate({ metadata, spec }, root, old) {
    if (spec === old?.spec) return;
    const at = root.child("spec");
    validateSpec(spec, at);
    if (at.child("selector").present(spec.selector)) validateLabelSelector(spec.selector, at.child("selector"));
    validateSelectsTemplate(spec, at);
    if (!old) {
      const isGenerated = (spec as Spec).manualSelector || spec.selector.matchLabels?.[UID_LABEL] === metadata.uid;
      if (!isGenerated) at.child("selector").invalid(spec.selector, "`selector` not auto-generated");
      return;
    }
    if (spec.completionMode !== "Indexed") at.child("completions").unchanged(spec.completions, old.spec.completions);
    for (const field of ["selector", "completionMode", "managedBy"] as const)
      at.child(field).unchanged(spec[field], old.spec[field]);
    if (!sameJson(fixedPart(spec.template, old), fixedPart(old.spec.template, old))) {
      at.child("template").invalid(spec.template, "field is immutable");
    }
  },
  countsGenerations: true,
  orphansByDefault: true,
  columns: [
    text("Status", statusOf),
    text("Completions", completionsOf),
    text("Duration", durationOf),
    AGE,
    ...WORKLOAD_DETAILS,
  ],
  selectableFields: { "status.successful": ({ status }) => status?.succeeded ?? 0 },
};

interface CronJob extends KubeObject {
  spec: { schedule: string; concurrencyPolicy: string; suspend: boolean; jobTemplate: { spec: Spec } };
  status?: { active?: object[]; lastScheduleTime?: string };
}

const LONGEST_CRON_JOB_NAME = 52;

export const cronJobBehaviour: Behaviour<CronJob> = {
  validate({ metadata, spec }, at) {
    const fields = spec.schedule.trim().split(/\s+/);
    if (at.child("spec.schedule").present(spec.schedule) && !spec.schedule.startsWith("@") && fields.length !== 5) {
      at.child("spec.schedule").invalid(
        spec.schedule,
        `expected exactly 5 fields, found ${fields.length}: [${fields.join(" ")}]`,
      );
    }
    at.child("spec.concurrencyPolicy").oneOf(spec.concurrencyPolicy, ["Allow", "Forbid", "Replace"]);
    validateSpec(spec.jobTemplate.spec, at.child("spec.jobTemplate.spec"));
    if (metadata.name?.length > LONGEST_CRON_JOB_NAME) {
      at.child("metadata.name").invalid(metadata.name, `must be no more than ${LONGEST_CRON_JOB_NAME} characters`);
    }
  },
  countsGenerations: true,
  columns: [
    text("Schedule", "spec.schedule"),
    text("Timezone", "spec.timeZone", NONE),
    { ...text("Suspend", ({ spec }) => (spec.suspend ? "True" : "False")), type: "boolean" },
    count("Active", ({ status }) => status?.active?.length),
    text(
      "Last Schedule",
      ({ status }, nowMs) => status?.lastScheduleTime && since(status.lastScheduleTime, nowMs),
      NONE,
    ),
    AGE,
    ...containerColumns("spec.jobTemplate.spec.template").map(wide),
    wide(selectorColumn("Selector", "spec.jobTemplate.spec.selector")),
  ],
};
