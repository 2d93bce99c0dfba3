import { pathSegment } from "../../kube/formats.js";
import { fieldOf } from "../../kube/json.js";
import type { Event as KubeEvent, KubeObject } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import { type Column, count, since, text, wide } from "../tables/columns.js";

type Event = KubeEvent & { eventTime?: string; series?: { count: number; lastObservedTime?: string } };

export const NEWER_EVENTS = "events.k8s.io/v1";
const REFERENCE_FIELDS = ["kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath"] as const;

/** What events.k8s.io calls the fields that it renamed. */
const NEWER_NAMES = new Map([
  ["involvedObject", "regarding"],
  ["message", "note"],
  ["reportingComponent", "reportingController"],
  ["source", "deprecatedSource"],
  ["firstTimestamp", "deprecatedFirstTimestamp"],
  ["lastTimestamp", "deprecatedLastTimestamp"],
  ["count", "deprecatedCount"],
]);
const CORE_NAMES = new Map([...NEWER_NAMES].map(([core, newer]) => [newer, core]));

function renamed<T>(event: KubeObject, names: Map<string, string>, apiVersion: string): T {
  return {
    ...Object.fromEntries(Object.entries(event).map(([key, value]) => [names.get(key) ?? key, value])),
    apiVersion,
  } as T;
}

function asCore(event: KubeObject): Event {
  return renamed(event, CORE_NAMES, "v1");
}

function firstSeen(event: Event): string | undefined {
  return event.firstTimestamp ?? event.eventTime;
}

export function lastSeen(event: Event): string | undefined {
  return event.series?.lastObservedTime ?? event.lastTimestamp ?? firstSeen(event);
}

function sourceOf({ source, reportingComponent, reportingInstance }: Event): string {
  return [source?.component ?? reportingComponent, source?.host ?? reportingInstance].filter(Boolean).join(", ");
}

const COLUMNS: Column<Event>[] = [
  text("Last Seen", (event, nowMs) => since(lastSeen(event), nowMs)),
  text("Type", "type"),
  text("Reason", "reason"),
  text("Object", ({ involvedObject: { kind = "", name } }) => `${kind.toLowerCase()}${name ? `/${name}` : ""}`),
  wide(text("Subobject", "involvedObject.fieldPath")),
  wide(text("Source", sourceOf)),
  text("Message", ({ message }) => message?.trim()),
  wide(text("First Seen", (event, nowMs) => since(firstSeen(event), nowMs))),
  wide(count("Count", (event) => event.series?.count ?? event.count ?? 1)),
  { ...wide(text("Name", "metadata.name")), format: "name" },
];

function selectableAs(reference: string, reporter: string): Record<string, (event: KubeObject) => unknown> {
  const own = ["reason", "type", reporter].map((field) => [field, (event: KubeObject) => fieldOf(event, field)]);
  const referred = REFERENCE_FIELDS.map((field) => [
    `${reference}.${field}`,
    (event: KubeObject) => fieldOf(fieldOf(event, reference), field),
  ]);
  return Object.fromEntries([...own, ...referred]);
}

export const eventBehaviour: Behaviour<Event> = {
  nameFormat: pathSegment,
  validate({ metadata, involvedObject: { namespace }, eventTime }, at) {
    if (eventTime || (namespace ?? "default") === metadata.namespace) return;
    at.child("involvedObject.namespace").invalid(namespace ?? "", "does not match event.namespace");
  },
  convert: asCore,
  createsOnUpdate: true,
  columns: COLUMNS,
  selectableFields: {
    ...selectableAs("involvedObject", "reportingComponent"),
    source: (event) => event.source?.component ?? event.reportingComponent,
  },
};

export const newerEventBehaviour: Behaviour = {
  validate(event, at, old) {
    if (old) return;
    for (const field of ["eventTime", "reportingController", "reportingInstance", "action", "reason"]) {
      at.child(field).present(fieldOf(event, field));
    }
  },
  convert: (stored) => renamed(stored, NEWER_NAMES, NEWER_EVENTS),
  columns: COLUMNS.map((column) => ({ ...column, cell: (event, nowMs) => column.cell(asCore(event), nowMs) })),
  selectableFields: selectableAs("regarding", "reportingController"),
};
