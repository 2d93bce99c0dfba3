import { groupKindOf, type Kind } from "../kube/kinds.js";

export interface CoverageRecord {
  /** By kind: "all", or the namespaces in which it was listed. */
  read: Record<string, "all" | string[]>;
  /** Kinds that the user was not allowed to list everywhere, or that did not answer. */
  denied: string[];
}

/** Which lists were read in full. Only within those does an object's absence mean that it does not exist. */
export class Coverage {
  constructor(readonly record: CoverageRecord = { read: {}, denied: [] }) {}

  /** With no namespace: whether the kind was read across the whole cluster. */
  knows(kind: Pick<Kind, "apiVersion" | "kind">, namespace?: string): boolean {
    const read = this.record.read[groupKindOf(kind)];
    return read === "all" || (namespace !== undefined && (read?.includes(namespace) ?? false));
  }

  wasDenied(kind: Pick<Kind, "apiVersion" | "kind">, namespace?: string): boolean {
    return this.record.denied.includes(groupKindOf(kind)) && !this.knows(kind, namespace);
  }

  markRead(kind: Pick<Kind, "apiVersion" | "kind">, namespace?: string): void {
    const name = groupKindOf(kind);
    const read = this.record.read[name] ?? [];
    this.record.read[name] = namespace === undefined || read === "all" ? "all" : [...read, namespace];
  }

  markDenied(kind: Kind): void {
    if (!this.record.denied.includes(groupKindOf(kind))) this.record.denied.push(groupKindOf(kind));
  }
}
