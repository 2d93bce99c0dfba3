import { valueAt } from "../../kube/json.js";
import type { AccessMode, KubeObject, LabelSelector, PodTemplate } from "../../kube/objects.js";
import { formatLabelSelector } from "../../kube/selector-syntax.js";

export interface Column<T extends KubeObject = KubeObject> {
  name: string;
  type: string;
  format?: string;
  description?: string;
  /** Above 0, it shows only with `-o wide`. */
  priority?: number;
  cell(object: T, nowMs: number): unknown;
}

export const NONE = "<none>";
export const UNSET = "<unset>";

/** How to fill a cell: by a function, or from a dotted path. */
type Source<T> = string | ((object: T, nowMs: number) => unknown);

function read<T>(source: Source<T>, object: T, nowMs: number): unknown {
  return typeof source === "string" ? valueAt(object, source.split(".")) : source(object, nowMs);
}

/** A list is joined with commas. */
export function text<T extends KubeObject>(name: string, source: Source<T>, whenEmpty = ""): Column<T> {
  return { name, type: "string", cell: (object, nowMs) => String(read(source, object, nowMs) ?? "") || whenEmpty };
}

export function count<T extends KubeObject>(name: string, source: Source<T>): Column<T> {
  return { name, type: "integer", cell: (object, nowMs) => read(source, object, nowMs) ?? 0 };
}

export function flag<T extends KubeObject>(name: string, source: Source<T>): Column<T> {
  return { name, type: "boolean", cell: (object, nowMs) => read(source, object, nowMs) ?? false };
}

export function wide<T extends KubeObject>(column: Column<T>): Column<T> {
  return { ...column, priority: 1 };
}

const [MINUTE, HOUR, DAY, YEAR] = [60, 3600, 86_400, 365 * 86_400];
const UNITS = { s: 1, m: MINUTE, h: HOUR, d: DAY, y: YEAR };
type Unit = keyof typeof UNITS;

/** The units in which a duration is shown, for durations below each number of seconds. */
const PRECISIONS: [below: number, major: Unit, minor?: Unit][] = [
  [2 * MINUTE, "s"],
  [10 * MINUTE, "m", "s"],
  [3 * HOUR, "m"],
  [8 * HOUR, "h", "m"],
  [2 * DAY, "h"],
  [8 * DAY, "d", "h"],
  [2 * YEAR, "d"],
  [8 * YEAR, "y", "d"],
];

export function humanDuration(durationMs: number): string {
  if (!(durationMs > -2000)) return "<invalid>";
  const seconds = Math.max(Math.floor(durationMs / 1000), 0);
  const [, major, minor] = PRECISIONS.find(([below]) => seconds < below) ?? [0, "y"];
  const rest = minor ? Math.floor((seconds % UNITS[major]) / UNITS[minor]) : 0;
  return `${Math.floor(seconds / UNITS[major])}${major}${rest ? `${rest}${minor}` : ""}`;
}

export function since(time: string | null | undefined, nowMs: number): string {
  return time ? humanDuration(nowMs - Date.parse(time)) : "<unknown>";
}

export const AGE: Column = text("Age", ({ metadata }, nowMs) => since(metadata.creationTimestamp, nowMs));

const MODE_ABBREVIATIONS = {
  ReadWriteOnce: "RWO",
  ReadOnlyMany: "ROX",
  ReadWriteMany: "RWX",
  ReadWriteOncePod: "RWOP",
};

export function abbreviated(modes: AccessMode[] | undefined): string[] {
  return Object.entries(MODE_ABBREVIATIONS).flatMap(([mode, short]) =>
    modes?.includes(mode as AccessMode) ? short : [],
  );
}

/** At most `most` items, and how many more there are. */
export function firstFew(items: unknown[], most = 3): string {
  return items.length > most ? `${items.slice(0, most)} + ${items.length - most} more...` : String(items);
}

export function selectorColumn(name: string, path: string, isMap = false): Column {
  const cell = (object: KubeObject): string => {
    const selector = valueAt(object, path.split(".")) ?? {};
    return formatLabelSelector((isMap ? { matchLabels: selector } : selector) as LabelSelector);
  };
  return text(name, cell, NONE);
}

export function containerColumns(templatePath = "spec.template"): Column[] {
  const listing = (field: "name" | "image") => (object: KubeObject) =>
    (valueAt(object, templatePath.split(".")) as PodTemplate | undefined)?.spec.containers?.map((each) => each[field]);
  return [text("Containers", listing("name")), text("Images", listing("image"))];
}

export const WORKLOAD_DETAILS: Column[] = [...containerColumns(), selectorColumn("Selector", "spec.selector")].map(
  wide,
);
