/*
 * Writes the table of API facts: resources, field names, protobuf numbers, types and merge keys.
 *
 *   npm run api-facts -- PATH/TO/kube-apiserver
 *
 * `kubectl` must reach a running server of that same program, with no CustomResourceDefinitions.
 */
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { messagesIn, type ProtoField } from "./descriptors.js";

interface Schema {
  $ref?: string;
  type?: string;
  format?: string;
  items?: Schema;
  additionalProperties?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  "x-kubernetes-group-version-kind"?: { group: string; version: string; kind: string }[];
  "x-kubernetes-list-type"?: string;
  "x-kubernetes-list-map-keys"?: string[];
  "x-kubernetes-map-type"?: string;
  "x-kubernetes-patch-strategy"?: string;
  "x-kubernetes-patch-merge-key"?: string;
}

interface Discovered {
  name: string;
  kind: string;
  namespaced: boolean;
  verbs: string[];
  shortNames?: string[];
  categories?: string[];
}

const OUTPUT = new URL("../../src/apiserver/schema/api-facts.generated.json", import.meta.url);
const BODIES = ["meta.v1.DeleteOptions", "autoscaling.v1.Scale", "policy.v1.Eviction"];
const SCALAR_MESSAGES: Record<string, string> = {
  Quantity: "quantity",
  Time: "time",
  MicroTime: "microTime",
  IntOrString: "intOrString",
  FieldsV1: "raw",
  RawExtension: "raw",
  JSONSchemaProps: "raw",
  CustomResourceSubresourceStatus: "raw",
};
const SCALAR_FORMATS: Record<string, string> = { int32: "int32", int64: "int64", double: "number", byte: "bytes" };

function fetchJson<T>(path: string): T {
  return JSON.parse(execFileSync("kubectl", ["get", "--raw", path], { encoding: "utf8", maxBuffer: 2 ** 28 }));
}

/** "core.v1.Pod", from a name in OpenAPI or in protobuf. */
function shortName(name: string): string {
  return name.split(".").slice(-3).join(".");
}

const [programPath] = process.argv.slice(2);
if (!programPath) throw new Error("give the path of kube-apiserver");
const messages = new Map([...messagesIn(programPath)].map(([name, fields]) => [shortName(name), fields]));
const { definitions } = fetchJson<{ definitions: Record<string, Schema> }>("/openapi/v2");
const schemas = new Map(Object.entries(definitions).map(([name, schema]) => [shortName(name), schema]));
const types: Record<string, Record<string, string>> = {};
const atomicTypes: string[] = [];

/** A message's fields by lower-case name. One that JSON lacks is inlined there, so its fields are numbered "outer.inner". */
function protoFields(type: string, jsonNames: string[], prefix = ""): [string, ProtoField & { path: string }][] {
  return (messages.get(type) ?? []).flatMap((field) => {
    const name = field.name.toLowerCase();
    const path = `${prefix}${field.number}`;
    return jsonNames.includes(name) || !field.typeName
      ? [[name, { ...field, path }]]
      : protoFields(shortName(field.typeName), jsonNames, `${path}.`);
  });
}

function typeOf(schema: Schema): string {
  if (schema.items) return `[]${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `{}${typeOf(schema.additionalProperties)}`;
  if (!schema.$ref) return SCALAR_FORMATS[schema.format ?? ""] ?? schema.type ?? "raw";
  return SCALAR_MESSAGES[schema.$ref.split(".").at(-1) ?? ""] ?? record(shortName(schema.$ref));
}

function record(type: string): string {
  if (types[type]) return type;
  const fields: Record<string, string> = {};
  types[type] = fields;
  const { properties = {}, required = [], "x-kubernetes-map-type": mapType } = schemas.get(type) ?? {};
  if (mapType === "atomic") atomicTypes.push(type);
  const jsonNames = Object.keys(properties).map((name) => name.toLowerCase());
  const numbered = new Map(protoFields(type, jsonNames));
  for (const [name, schema] of Object.entries(properties)) {
    const proto = numbered.get(name.toLowerCase());
    const facts = {
      byValue: proto?.options?.nullable === false,
      required: required.includes(name),
      atomic: schema["x-kubernetes-map-type"] === "atomic",
      granular: schema["x-kubernetes-map-type"] === "granular",
      set: schema["x-kubernetes-list-type"] === "set",
      keys: schema["x-kubernetes-list-map-keys"]?.join(","),
      patch: schema["x-kubernetes-patch-strategy"],
      patchKey: schema["x-kubernetes-patch-merge-key"],
    };
    const words = Object.entries(facts).flatMap(([fact, value]) =>
      value ? [value === true ? fact : `${fact}=${value}`] : [],
    );
    fields[name] = [proto?.path ?? "-", typeOf(schema), ...words].join(" ");
  }
  return type;
}

function typeOfKind(apiVersion: string, kind: string): string {
  for (const [name, schema] of schemas) {
    const [first] = schema["x-kubernetes-group-version-kind"] ?? [];
    if (first?.kind === kind && [first.group, first.version].filter(Boolean).join("/") === apiVersion) return name;
  }
  throw new Error(`OpenAPI has no ${kind} in ${apiVersion}`);
}

const { groups } = fetchJson<{ groups: { versions: { groupVersion: string }[] }[] }>("/apis");
const apiVersions = ["v1", ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
const resources = apiVersions.flatMap((apiVersion) => {
  const all = fetchJson<{ resources: Discovered[] }>(apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`).resources;
  return all
    .filter(({ name }) => !name.includes("/"))
    .map(({ name, kind, namespaced, verbs, shortNames, categories }) => ({
      apiVersion,
      kind,
      plural: name,
      namespaced,
      type: record(typeOfKind(apiVersion, kind)),
      verbs: verbs.join(" "),
      shortNames,
      categories,
      subresources: all.flatMap((sub) => (sub.name.startsWith(`${name}/`) ? [sub.name.slice(name.length + 1)] : [])),
    }));
});
BODIES.forEach(record);

const { major, minor, gitVersion } = fetchJson<Record<string, string>>("/version");
const lines = (items: string[]): string => `\n${items.join(",\n")}\n`;
writeFileSync(
  OUTPUT,
  `{"version":${JSON.stringify({ major, minor, gitVersion })},
"resources":[${lines(resources.map((resource) => JSON.stringify(resource)))}],
"atomicTypes":${JSON.stringify(atomicTypes)},
"types":{${lines(Object.entries(types).map(([name, fields]) => `"${name}":${JSON.stringify(fields)}`))}}}\n`,
);
