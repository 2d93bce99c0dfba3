import jsonPatch, { type Operation } from "fast-json-patch";
import { messageOf } from "../../kube/errors.js";
import { isRecord } from "../../kube/json.js";
import { badRequest, StatusError } from "../../kube/status.js";
import { MAX_BODY_BYTES, MAX_PATCH_OPERATIONS, tooLarge } from "../limits.js";

const OPERATIONS = ["add", "remove", "replace", "move", "copy", "test"];

/** RFC 6902, all or nothing. Neither argument is changed. */
export function applyJsonPatch(target: object, patch: unknown): unknown {
  if (!Array.isArray(patch) || !patch.every(isRecord)) throw badRequest("a JSON patch must be a list of operations");
  if (patch.length > MAX_PATCH_OPERATIONS) {
    throw tooLarge(`The allowed maximum operations in a JSON patch is ${MAX_PATCH_OPERATIONS}, got ${patch.length}`);
  }
  let document: unknown = jsonPatch.deepClone(target);
  let copiedBytes = 0;
  try {
    for (const operation of jsonPatch.deepClone(patch) as Operation[]) {
      if (!OPERATIONS.includes(operation.op)) throw new Error(`unknown operation ${JSON.stringify(operation.op)}`);
      // Each copy can double the document.
      if (operation.op === "copy") copiedBytes += sizeAt(document, operation.from);
      if (copiedBytes > MAX_BODY_BYTES) throw new Error(`its copies add more than ${MAX_BODY_BYTES} bytes`);
      document = applyOperation(document, operation);
    }
  } catch (error) {
    const message = messageOf(error).split("\n")[0];
    throw new StatusError(422, "Invalid", "the server rejected our request due to an error in our request", {
      causes: [{ message, field: "patch" }],
    });
  }
  return document;
}

function sizeAt(document: unknown, pointer: string): number {
  return JSON.stringify(jsonPatch.getValueByPointer(document, pointer) ?? null).length;
}

/** Kubernetes is kinder than the RFC about an absent key: it can be replaced, and it tests equal to null. */
function applyOperation(document: unknown, operation: Operation): unknown {
  const { op, path } = operation;
  if ((op === "replace" || (op === "test" && operation.value === null)) && path) {
    const parent: unknown = jsonPatch.getValueByPointer(document, path.slice(0, path.lastIndexOf("/")));
    if (isRecord(parent) && jsonPatch.getValueByPointer(document, path) === undefined) {
      return op === "test" ? document : applyOperation(document, { op: "add", path, value: operation.value });
    }
  }
  return jsonPatch.applyOperation(document, operation, true).newDocument;
}
