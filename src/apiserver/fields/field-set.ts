import { isRecord } from "../../kube/json.js";

/**
 * A set of paths into an object, in the FieldsV1 form that objects store. A step is "f:name", "k:{key}"
 * or "v:value". A path is a member if its node is empty or has the key ".". Undefined is the empty set.
 * Sets are never changed, and an operation that changes nothing gives back its first argument.
 */
export interface FieldSet {
  [step: string]: FieldSet;
}

export const MEMBER: FieldSet = Object.freeze({});
export const SELF = ".";

export function isFieldSet(value: unknown): value is FieldSet {
  return isRecord(value) && Object.keys(value).every((step) => /^(\.$|[fkvi]:)/.test(step) && isFieldSet(value[step]));
}

function isLeaf(set: FieldSet): boolean {
  for (const _step in set) return false;
  return true;
}

export function isMember(set: FieldSet | undefined): boolean {
  return set !== undefined && (SELF in set || isLeaf(set));
}

/** A node from its children, which it takes over. */
export function nodeOf(children: FieldSet | undefined, member: boolean): FieldSet | undefined {
  if (!children) return member ? MEMBER : undefined;
  if (member) children[SELF] = MEMBER;
  return children;
}

export function withChild(children: FieldSet | undefined, step: string, child?: FieldSet): FieldSet | undefined {
  if (!child) return children;
  const node = children ?? {};
  node[step] = child;
  return node;
}

export function union(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  if (!a || !b || a === b) return a ?? b;
  if (isLeaf(b)) return isMember(a) ? a : { [SELF]: MEMBER, ...a };
  if (isLeaf(a)) return SELF in b ? b : { [SELF]: MEMBER, ...b };
  let result = a;
  for (const step in b) {
    const child = union(a[step], b[step]);
    if (!child || child === a[step]) continue;
    if (result === a) result = { ...a };
    result[step] = child;
  }
  return result;
}

export function difference(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  if (!a || !b) return a;
  if (!intersection(b, a)) return a;
  let children: FieldSet | undefined;
  for (const step in a) if (step !== SELF) children = withChild(children, step, difference(a[step], b[step]));
  return nodeOf(children, isMember(a) && !isMember(b));
}

export function intersection(a: FieldSet | undefined, b: FieldSet | undefined): FieldSet | undefined {
  if (!a || !b) return undefined;
  let children: FieldSet | undefined;
  for (const step in a) if (step !== SELF) children = withChild(children, step, intersection(a[step], b[step]));
  return nodeOf(children, isMember(a) && isMember(b));
}

function describeStep(step: string): string {
  const text = step.slice(2);
  if (step.startsWith("f:")) return `.${text}`;
  if (!step.startsWith("k:")) return `[=${text}]`;
  const keys = Object.entries(JSON.parse(text)).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return `[${keys.join(",")}]`;
}

/** Each member as conflicts name it, such as `.spec.containers[name="main"].image`. */
export function pathsOf(set: FieldSet, prefix = ""): string[] {
  const steps = Object.entries(set)
    .filter(([step]) => step !== SELF)
    .map(([step, child]) => ({ path: prefix + describeStep(step), child }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  // The members of each level come before those of the levels below it.
  return [
    ...steps.filter(({ child }) => isMember(child)).map(({ path }) => path),
    ...steps.flatMap(({ path, child }) => pathsOf(child, path)),
  ];
}
