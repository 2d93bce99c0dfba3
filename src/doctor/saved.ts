import { messageOf, UserError } from "../kube/errors.js";
import { valueAt } from "../kube/json.js";
import { keyOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { parseQuantity } from "../kube/quantity.js";

type Form = "text" | "list" | "number" | "object" | "size";

function fields(forms: Record<string, Form>): [path: string[], Form][] {
  return Object.entries(forms).map(([path, form]) => [path.split("."), form]);
}

/** What an API server always stores, and the checks therefore rely on. */
const ALWAYS_SET = new Map([
  [
    "v1 PersistentVolumeClaim",
    fields({ "spec.accessModes": "list", "spec.resources.requests.storage": "size", "status.phase": "text" }),
  ],
  [
    "v1 PersistentVolume",
    fields({
      "spec.accessModes": "list",
      "spec.capacity.storage": "size",
      "spec.persistentVolumeReclaimPolicy": "text",
      "status.phase": "text",
    }),
  ],
  ["v1 Pod", fields({ spec: "object" })],
  ["apps/v1 StatefulSet", fields({ "spec.replicas": "number", "spec.selector": "object" })],
  ["apps/v1 Deployment", fields({ "spec.replicas": "number" })],
  ["storage.k8s.io/v1 StorageClass", fields({ provisioner: "text" })],
  ["storage.k8s.io/v1 VolumeAttachment", fields({ "spec.nodeName": "text", "spec.source": "object" })],
  ["storage.k8s.io/v1 CSINode", fields({ spec: "object" })],
  ["snapshot.storage.k8s.io/v1 VolumeSnapshot", fields({ "spec.source": "object" })],
]);

let lastSize: unknown = "0";

function whyNot(form: Form, value: unknown): string | undefined {
  if (value === undefined) return "is missing";
  if (form === "size") {
    try {
      if (value !== lastSize) parseQuantity(String(value));
      lastSize = value;
      return undefined;
    } catch (error) {
      return `is ${JSON.stringify(value)}: ${messageOf(error)}`;
    }
  }
  const found = Array.isArray(value) ? "list" : typeof value === "string" ? "text" : typeof value;
  return found === form
    ? undefined
    : `is ${JSON.stringify(value).slice(0, 40)}, where ${form === "text" ? form : `a ${form}`} belongs`;
}

/** An object from a file, refused if it was cut down or mistyped so far that a diagnosis would be a guess. */
export function checkSaved(saved: KubeObject): KubeObject {
  // Client libraries write a null for every field that is not set.
  const object: KubeObject = Object.values(saved.metadata).includes(null)
    ? JSON.parse(JSON.stringify(saved, (_, value) => value ?? undefined))
    : saved;
  for (const [path, form] of ALWAYS_SET.get(`${object.apiVersion} ${object.kind}`) ?? []) {
    const why = whyNot(form, valueAt(object, path) ?? undefined);
    if (why)
      throw new UserError(
        `${object.kind} ${keyOf(object)} is not as a cluster would save it: ${path.join(".")} ${why}`,
      );
  }
  return object;
}
