import { annotationOf, withAnnotations } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import { AGE, type Column, count, NONE, text } from "../tables/columns.js";

interface Metric {
  type: string;
  resource?: { name: string; target: { type: string; averageUtilization?: number; averageValue?: string } };
}

interface Autoscaler extends KubeObject {
  spec: {
    scaleTargetRef: { kind: string; name: string };
    metrics?: Metric[];
    behavior?: object;
    targetCPUUtilizationPercentage?: number;
  };
  status?: object;
}

/** Holds what version 1 has no field for, so that an edit through it loses nothing. */
const BEYOND_V1 = "autoscaling.stowage/beyond-v1";

function isProcessorShare({ resource }: Metric): boolean {
  return resource?.name === "cpu" && resource.target.averageUtilization !== undefined;
}

function asV1(stored: KubeObject): Autoscaler {
  const { metrics = [], behavior, ...spec } = (stored as Autoscaler).spec;
  const others = metrics.filter((metric) => !isProcessorShare(metric));
  const targetCPUUtilizationPercentage = metrics.find(isProcessorShare)?.resource?.target.averageUtilization;
  const converted = { ...stored, apiVersion: "autoscaling/v1", spec: { ...spec, targetCPUUtilizationPercentage } };
  return withAnnotations(converted, {
    [BEYOND_V1]: others.length > 0 || behavior ? JSON.stringify({ others, behavior }) : undefined,
  });
}

function beyondV1(stored: KubeObject): { others: Metric[]; behavior?: object } {
  try {
    const { others, behavior } = JSON.parse(annotationOf(stored, BEYOND_V1) ?? '{"others":[]}');
    return { others: [...others], behavior };
  } catch {
    return { others: [] };
  }
}

function asV2(stored: KubeObject): Autoscaler {
  const { targetCPUUtilizationPercentage: share, ...spec } = (stored as Autoscaler).spec;
  const { others, behavior } = beyondV1(stored);
  const processor = {
    type: "Resource",
    resource: { name: "cpu", target: { type: "Utilization", averageUtilization: share ?? 80 } },
  };
  const metrics = share === undefined && others.length > 0 ? others : [...others, processor];
  return withAnnotations(
    { ...stored, apiVersion: "autoscaling/v2", spec: { ...spec, metrics, behavior } },
    { [BEYOND_V1]: undefined },
  );
}

function targetsOf(autoscaler: Autoscaler): string | undefined {
  const { metrics } = (autoscaler.apiVersion === "autoscaling/v2" ? autoscaler : asV2(autoscaler)).spec;
  const show = ({ resource }: Metric): string =>
    resource
      ? `${resource.name}: <unknown>/${resource.target.averageValue ?? `${resource.target.averageUtilization}%`}`
      : "<unknown>";
  return metrics?.map(show).join(", ");
}

const columns: Column<Autoscaler>[] = [
  text("Reference", ({ spec }) => `${spec.scaleTargetRef.kind}/${spec.scaleTargetRef.name}`),
  text("Targets", targetsOf, NONE),
  text("MinPods", "spec.minReplicas"),
  count("MaxPods", "spec.maxReplicas"),
  count("Replicas", "status.currentReplicas"),
  AGE,
];

export const autoscalerV1Behaviour: Behaviour<Autoscaler> = { convert: asV1, columns };
export const autoscalerV2Behaviour: Behaviour<Autoscaler> = { convert: asV2, columns };
