import { limitPassedBy, MAX_NESTING, type SizeLimits } from "../kube/json-size.js";
import { badRequest, StatusError } from "../kube/status.js";
import type { Revision } from "../store/collection.js";
import { jsonOf } from "../store/serialise.js";

export const MAX_HEADER_BYTES = 2 ** 20;
export const MAX_BODY_BYTES = 3 * 2 ** 20;
/** Defaults and field ownership make hundreds of bytes of each value, however few it took to write. */
export const MAX_BODY_VALUES = 250_000;
/** Leaves room for the managed fields of the largest body. */
const MAX_OBJECT_CHARACTERS = 8 * 2 ** 20;
export const MAX_PATCH_OPERATIONS = 10_000;
export const MAX_OPEN_WATCHES = 2_000;
export const MAX_SCHEMA_CHECK_MS = 5_000;

const BODY_LIMITS: SizeLimits = { depth: MAX_NESTING, values: MAX_BODY_VALUES, characters: MAX_OBJECT_CHARACTERS };

export function tooLarge(why: string): StatusError {
  return new StatusError(413, "RequestEntityTooLarge", `Request entity too large: ${why}`);
}

export function tooManyValues(): StatusError {
  return tooLarge(`it holds more than ${MAX_BODY_VALUES} values`);
}

function objectTooLarge(): StatusError {
  return tooLarge(`the object would be larger than ${MAX_OBJECT_CHARACTERS / 2 ** 20} MiB`);
}

/** Everything after this check may walk the value recursively, and write it out. */
export function checkSize(value: unknown, limits: Partial<SizeLimits> = {}): void {
  const passed = limitPassedBy(value, { ...BODY_LIMITS, ...limits });
  if (passed === "depth") throw badRequest(`the request nests more than ${MAX_NESTING} levels deep`);
  if (passed) throw passed === "values" ? tooManyValues() : objectTooLarge();
}

/** Patches could otherwise grow an object without end. One that is too large already may still shrink or go. */
export function checkGrowth({ type, object, previous }: Revision): void {
  if (type === "DELETED") return;
  const { length } = jsonOf(object);
  if (length > MAX_OBJECT_CHARACTERS && !(previous && length <= jsonOf(previous).length)) throw objectTooLarge();
}
