import { awaitsConsumer } from "../doctor/checks/pending.js";
import { diagnose } from "../doctor/diagnose.js";
import { SEVERITIES } from "../doctor/finding.js";
import type { Survey } from "../doctor/survey.js";
import { useOf } from "../doctor/usage.js";
import { CephClients, type Fence, Fences } from "../kube/fence.js";
import { Claims, Nodes } from "../kube/kinds.js";
import { liftVerdict } from "../rules/fences.js";
import { type Family, gauge, type Labels, timeOf } from "./family.js";
import { claimLabels } from "./objects.js";

function fenceLabels({ metadata, spec }: Fence): Labels {
  return {
    fence: metadata.name,
    node: spec.node ?? "",
    cidr: spec.cidr,
    cluster_id: spec.clusterID,
    driver: spec.driver,
  };
}

/** The doctor's findings, what each claim is there for, and the fences. */
export function healthFamilies(survey: Survey): Family[] {
  const findings = diagnose(survey);
  const fences = survey.all(Fences);
  const isLiftable = (fence: Fence): boolean => liftVerdict(fence, survey.all(Nodes), survey.all(CephClients)).liftable;
  return [
    gauge(
      "stowage_findings",
      "How many findings the doctor has.",
      // With no claims to look at, a count of none would pass for health.
      (survey.sees(Claims) ? SEVERITIES : []).map((severity) => ({
        labels: { severity },
        value: findings.filter((finding) => finding.severity === severity).length,
      })),
    ),
    gauge(
      "stowage_finding_info",
      "One finding of the doctor.",
      findings.map(({ code, severity, object: { kind, namespace = "", name } }) => ({
        labels: { code, severity, kind, namespace, name },
        value: 1,
      })),
    ),
    gauge(
      "stowage_claim_use_info",
      "What a claim is there for: pod, template, owned, awaiting-consumer, none or unknown.",
      survey.all(Claims).map((claim) => ({
        labels: {
          ...claimLabels(claim),
          use: awaitsConsumer(claim, survey) ? "awaiting-consumer" : useOf(claim, survey),
        },
        value: 1,
      })),
    ),
    gauge(
      "stowage_fences",
      "How many fences are in place.",
      survey.sees(Fences) ? [{ labels: {}, value: fences.length }] : [],
    ),
    gauge(
      "stowage_fence_created_timestamp_seconds",
      "When a fence was put in place, in Unix time.",
      fences.flatMap((fence) => timeOf(fenceLabels(fence), fence.metadata.creationTimestamp)),
    ),
    gauge(
      "stowage_fence_liftable",
      "Whether the clients that a fence shuts out are known to be gone.",
      fences.map((fence) => ({ labels: fenceLabels(fence), value: Number(isLiftable(fence)) })),
    ),
  ];
}
