import { configKey } from "../../kube/formats.js";
import { sameJson } from "../../kube/json.js";
import type { ConfigMap, Secret, StringMap } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import { AGE, count, text } from "../tables/columns.js";
import type { Field } from "../validation/field.js";

type Data = (ConfigMap & Secret) & { immutable?: boolean; stringData?: StringMap };

const MOST_DATA_BYTES = 1024 * 1024;
const FROZEN = "field is immutable when `immutable` is set";
const KEYS_BY_SECRET_TYPE = new Map([
  ["kubernetes.io/tls", ["tls.crt", "tls.key"]],
  ["kubernetes.io/dockerconfigjson", [".dockerconfigjson"]],
  ["kubernetes.io/dockercfg", [".dockercfg"]],
  ["kubernetes.io/ssh-auth", ["ssh-privatekey"]],
]);

/** Checks the keys of some data, and gives its size in bytes. */
function measure(data: StringMap = {}, encoding: BufferEncoding, at: Field): number {
  for (const key in data) at.item(key).matches(key, configKey);
  return Object.values(data).reduce((bytes, value) => bytes + Buffer.byteLength(value, encoding), 0);
}

function validateFrozen(object: Data, at: Field, old: Data | undefined): void {
  if (!old?.immutable) return;
  for (const field of ["immutable", "data", "binaryData"] as const) {
    if (!sameJson(object[field], old[field])) at.child(field).forbidden(FROZEN);
  }
}

const KEYS = count<Data>("Data", ({ data, binaryData }) => Object.keys({ ...data, ...binaryData }).length);

export const configMapBehaviour: Behaviour<Data> = {
  validate(configMap, at, old) {
    const { data, binaryData = {} } = configMap;
    validateFrozen(configMap, at, old);
    const bytes = measure(data, "utf8", at.child("data")) + measure(binaryData, "base64", at.child("binaryData"));
    for (const key in data) {
      if (Object.hasOwn(binaryData, key))
        at.child("data").item(key).invalid(key, "duplicate of key present in binaryData");
    }
    if (bytes > MOST_DATA_BYTES) at.item("").tooLong(MOST_DATA_BYTES);
  },
  columns: [KEYS, AGE],
};

export const secretBehaviour: Behaviour<Data> = {
  complete(secret) {
    if (!secret.stringData) return secret;
    const encoded = Object.entries(secret.stringData).map(([key, value]) => [
      key,
      Buffer.from(value).toString("base64"),
    ]);
    return { ...secret, data: { ...secret.data, ...Object.fromEntries(encoded) }, stringData: undefined };
  },
  validate(secret, at, old) {
    if (old) at.child("type").unchanged(secret.type, old.type);
    validateFrozen(secret, at, old);
    if (measure(secret.data, "base64", at.child("data")) > MOST_DATA_BYTES) at.child("data").tooLong(MOST_DATA_BYTES);
    for (const key of KEYS_BY_SECRET_TYPE.get(secret.type ?? "") ?? []) {
      if (secret.data?.[key] === undefined) at.child("data").item(key).required();
    }
  },
  columns: [text("Type", "type"), KEYS, AGE],
  selectableFields: { type: ({ type }) => type },
};
