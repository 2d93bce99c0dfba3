import type { Format } from "../../kube/formats.js";
import { sameJson } from "../../kube/json.js";
import { groupKindOf, groupOf } from "../../kube/kinds.js";
import { type StatusCause, StatusError } from "../../kube/status.js";

const MOST_CAUSES = 100;
const LONGEST_VALUE = 2000;

function show(value: unknown): string {
  const text = JSON.stringify(value ?? null);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}...` : text;
}

/** A place in an object, at which faults are reported in the words of Kubernetes' field errors. */
export class Field {
  constructor(
    readonly path = "",
    readonly causes: StatusCause[] = [],
  ) {}

  child(name: string): Field {
    return new Field(this.path ? `${this.path}.${name}` : name, this.causes);
  }

  item(key: string | number): Field {
    return new Field(`${this.path}[${key}]`, this.causes);
  }

  each<T>(items: T[] | undefined | null, check: (item: T, at: Field) => void): void {
    for (const [index, item] of items?.entries() ?? []) check(item, this.item(index));
  }

  report(reason: string, ...parts: (string | undefined)[]): void {
    const cause = {
      reason: `FieldValue${reason}`,
      message: parts.filter(Boolean).join(": "),
      field: this.path || "<nil>",
    };
    if (this.causes.length < MOST_CAUSES) this.causes.push(cause);
  }

  required(detail?: string): void {
    this.report("Required", "Required value", detail);
  }

  invalid(value: unknown, detail: string): void {
    this.report("Invalid", "Invalid value", show(value), detail);
  }

  forbidden(detail: string): void {
    this.report("Forbidden", "Forbidden", detail);
  }

  notFound(value: unknown): void {
    this.report("NotFound", "Not found", show(value));
  }

  duplicate(value: unknown): void {
    this.report("Duplicate", "Duplicate value", show(value));
  }

  tooLong(bytes: number): void {
    this.report("TooLong", "Too long", `may not be more than ${bytes} ${bytes === 1 ? "byte" : "bytes"}`);
  }

  /** Reports an absent or empty value, and says whether it is there. */
  present<T>(value: T | undefined, detail?: string): value is T {
    if (!value) this.required(detail);
    return !!value;
  }

  /** This and the checks below it let an absent value pass. */
  oneOf(value: unknown, supported: readonly unknown[]): void {
    if (value === undefined || supported.some((option) => sameJson(option, value))) return;
    const options = supported.map((option) => show(typeof option === "string" ? option : show(option))).join(", ");
    this.report("NotSupported", "Unsupported value", show(value), `supported values: ${options}`);
  }

  matches(text: string | undefined, format: Format, shown: unknown = text): void {
    if (text !== undefined) for (const fault of format(text)) this.invalid(shown, fault);
  }

  nonNegative(value: number | undefined): void {
    if (value !== undefined && value < 0) this.invalid(value, "must be greater than or equal to 0");
  }

  between(value: number | undefined, least: number, most: number): void {
    if (value === undefined || (value >= least && value <= most)) return;
    this.invalid(value, `must be between ${least} and ${most}, inclusive`);
  }

  unchanged(value: unknown, old: unknown): void {
    if (!sameJson(value, old)) this.invalid(value, "field is immutable");
  }

  /** Reports a value that `seen` already has, and adds it. */
  unique<T>(value: T, seen: Set<T>): void {
    if (seen.has(value)) this.duplicate(value);
    seen.add(value);
  }

  /** Throws Kubernetes' Invalid error if anything was reported. */
  refuseIfFaulty(type: { apiVersion: string; kind: string }, name: string): void {
    if (this.causes.length === 0) return;
    const faults = [...new Set(this.causes.map(({ field, message }) => `${field}: ${message}`))];
    const message = `${groupKindOf(type)} "${name}" is invalid: ${faults.length > 1 ? `[${faults.join(", ")}]` : faults}`;
    const group = groupOf(type.apiVersion) || undefined;
    throw new StatusError(422, "Invalid", message, {
      name: name || undefined,
      group,
      kind: type.kind,
      causes: this.causes,
    });
  }
}
