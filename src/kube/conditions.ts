import { timestamp } from "./clock.js";
import type { Condition } from "./objects.js";

export interface HasConditions {
  status?: { conditions?: Condition[] };
}

export function conditionOf(object: HasConditions, type: string): Condition | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

export function isTrue(object: HasConditions, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

/** Adds or replaces a condition. Its transition time moves only when its status does. */
export function withCondition(conditions: Condition[] | undefined, next: Condition, nowMs: number): Condition[] {
  const list = conditions ?? [];
  const previous = list.find(({ type }) => type === next.type);
  const since = previous?.status === next.status ? previous.lastTransitionTime : undefined;
  const dated = { ...next, lastTransitionTime: since ?? timestamp(nowMs) };
  return previous ? list.map((condition) => (condition === previous ? dated : condition)) : [...list, dated];
}

export function withoutConditions(conditions: Condition[] | undefined, ...types: string[]): Condition[] | undefined {
  const kept = conditions?.filter(({ type }) => !types.includes(type));
  return kept?.length ? kept : undefined;
}
