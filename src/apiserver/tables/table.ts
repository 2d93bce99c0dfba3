import type { KubeObject } from "../../kube/objects.js";
import type { Resource } from "../resource.js";
import { type Column, text } from "./columns.js";

export const META_VERSION = "meta.k8s.io/v1";

const NAME: Column = { ...text("Name", "metadata.name"), format: "name" };
const CREATED_AT: Column = { ...text("Created At", "metadata.creationTimestamp"), type: "date" };

export function metadataOnly({ metadata }: KubeObject): object {
  return { kind: "PartialObjectMetadata", apiVersion: META_VERSION, metadata };
}

interface TableOptions {
  nowMs: number;
  metadata: object;
  includeObject: string | undefined;
  /** A watch sends the column definitions only with its first event. */
  hasHeaders: boolean;
}

export function tableOf(resource: Resource, objects: KubeObject[], options: TableOptions): object {
  const { nowMs, metadata, includeObject, hasHeaders } = options;
  const own = resource.behaviour.columns ?? [CREATED_AT];
  const columns = own.some(({ format }) => format === "name") ? own : [NAME, ...own];
  const columnDefinitions = columns.map(({ name, type, format = "", description = "", priority = 0 }) => ({
    name,
    type,
    format,
    description,
    priority,
  }));
  const rows = objects.map((object) => ({
    cells: columns.map((column) => column.cell(object, nowMs) ?? null),
    object: includeObject === "None" ? null : includeObject === "Object" ? object : metadataOnly(object),
  }));
  return {
    kind: "Table",
    apiVersion: META_VERSION,
    metadata,
    columnDefinitions: hasHeaders ? columnDefinitions : null,
    rows,
  };
}
