import type { LabelSelector, Node, NodeSelector, NodeSelectorTerm, Requirement, StringMap } from "./objects.js";

const INTEGER = /^[-+]?\d+$/;

function meetsRequirement(labels: StringMap | undefined, { key, operator, values = [] }: Requirement): boolean {
  const value = labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
    case "Gt":
    case "Lt": {
      const [bound = ""] = values;
      if (value === undefined || !INTEGER.test(value) || !INTEGER.test(bound)) return false;
      return operator === "Gt" ? BigInt(value) > BigInt(bound) : BigInt(value) < BigInt(bound);
    }
  }
}

export function hasLabels(labels: StringMap | undefined, wanted: StringMap | undefined): boolean {
  for (const key in wanted) if (labels?.[key] !== wanted[key]) return false;
  return true;
}

/** An empty selector matches everything, and a missing one nothing. */
export function matchesSelector(labels: StringMap | undefined, selector: LabelSelector | undefined): boolean {
  if (!selector || !hasLabels(labels, selector.matchLabels)) return false;
  return selector.matchExpressions?.every((requirement) => meetsRequirement(labels, requirement)) ?? true;
}

/** A term with no requirement matches no node. */
export function matchesNodeTerm(node: Node, { matchExpressions = [], matchFields = [] }: NodeSelectorTerm): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meetsRequirement(node.metadata.labels, requirement)) &&
    matchFields.every((requirement) => meetsRequirement({ "metadata.name": node.metadata.name }, requirement))
  );
}

/** A missing node selector rules out no node. */
export function matchesNodeSelector(node: Node, selector: NodeSelector | undefined): boolean {
  return selector?.nodeSelectorTerms.some((term) => matchesNodeTerm(node, term)) ?? true;
}
