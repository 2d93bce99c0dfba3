import jsonPatch, { type Operation } from "fast-json-patch";
import { messageOf } from "../../kube/errors.js";
import { fieldOf, isRecord } from "../../kube/json.js";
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
      if (typeof operation.path !== "string") throw new Error("an operation has no path");
      if (operation.op !== "copy" && operation.op !== "move") {
        document = applyOperation(document, operation);
        continue;
      }
      // The library's own copy and move clone the whole document each time, and can read what a value inherits.
      const { op, from, path } = operation;
      let value = valueAtPointer(document, from);
      if (value === undefined) throw new Error(`there is nothing to ${op} at ${JSON.stringify(from)}`);
      if (op === "move") document = applyOperation(document, { op: "remove", path: from });
      else {
        const json = JSON.stringify(value);
        // Each copy can double the document.
        copiedBytes += json.length;
        if (copiedBytes > MAX_BODY_BYTES) throw new Error(`its copies add more than ${MAX_BODY_BYTES} bytes`);
        value = JSON.parse(json);
      }
      document = applyOperation(document, { op: "add", path, value });
    }
  } catch (error) {
    const message = messageOf(error).split("\n")[0];
    throw new StatusError(422, "Invalid", "the server rejected our request due to an error in our request", {
      causes: [{ message, field: "patch" }],
    });
  }
  return document;
}

function valueAtPointer(document: unknown, pointer: unknown): unknown {
  if (typeof pointer !== "string" || !/^(\/|$)/.test(pointer)) return undefined;
  const child = (parent: unknown, step: string): unknown =>
    Array.isArray(parent) && /^\d+$/.test(step) ? parent[Number(step)] : fieldOf(parent, step);
  return pointer.split("/").slice(1).map(jsonPatch.unescapePathComponent).reduce(child, document);
}

/** Kubernetes is kinder than the RFC about an absent key: it can be replaced, and it tests equal to null. */
function applyOperation(document: unknown, operation: Operation): unknown {
  const { op, path } = operation;
  if ((op === "replace" || (op === "test" && operation.value === null)) && path) {
    const parent: unknown = valueAtPointer(document, parentOf(path));
    if (isRecord(parent) && valueAtPointer(document, path) === undefined) {
      return op === "test" ? document : applyOperation(document, { op: "add", path, value: operation.value });
    }
  }
  if (op !== "add" && valueAtPointer(document, path) === undefined)
    throw new Error(`there is nothing to ${op} at ${JSON.stringify(path)}`);
  if (op !== "add") return jsonPatch.applyOperation(document, operation, true).newDocument;
  if (operation.value === undefined || (path && !hasRoomAt(document, path)))
    throw new Error(`cannot add ${operation.value === undefined ? "nothing " : ""}at ${JSON.stringify(path)}`);
  // The library's own checks would walk the whole value, and a large one can be moved again and again.
  return jsonPatch.applyOperation(document, operation, false).newDocument;
}

function parentOf(pointer: string): string {
  return pointer.slice(0, pointer.lastIndexOf("/"));
}

function hasRoomAt(document: unknown, pointer: string): boolean {
  const parent = pointer.startsWith("/") ? valueAtPointer(document, parentOf(pointer)) : undefined;
  const step = pointer.slice(pointer.lastIndexOf("/") + 1);
  if (!Array.isArray(parent)) return isRecord(parent);
  return step === "-" || (/^\d+$/.test(step) && Number(step) <= parent.length);
}
