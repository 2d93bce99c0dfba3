import { isRecord, sameJson } from "../../src/kube/json.js";

export interface Difference {
  /** `answer`, `kind/name` or `event kind/name`, and then the way down to the field. */
  path: string[];
  kubernetes: unknown;
  stowage: unknown;
}

export function differences(kubernetes: unknown, stowage: unknown, path: string[] = []): Difference[] {
  if (sameJson(kubernetes, stowage)) return [];
  const isEvents = path.length === 1 && path[0].startsWith("event ");
  const [real, ours] = isEvents ? [kubernetes ?? {}, stowage ?? {}] : [kubernetes, stowage];
  if (!isRecord(real) || !isRecord(ours)) return [{ path, kubernetes, stowage }];
  return Object.keys({ ...real, ...ours }).flatMap((field) => differences(real[field], ours[field], [...path, field]));
}

export function show({ path, kubernetes, stowage }: Difference): string {
  const brief = (value: unknown): string => JSON.stringify(value)?.slice(0, 700) ?? "(absent)";
  return `${path.join(" › ")}\n    Kubernetes: ${brief(kubernetes)}\n    Stowage:    ${brief(stowage)}`;
}
