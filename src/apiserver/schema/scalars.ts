import { timestamp } from "../../kube/clock.js";
import { formatQuantity, parseQuantity, QuantityError, roundUp } from "../../kube/quantity.js";
import type { ScalarShape } from "./shape.js";

/** A value that Go could not have decoded into its field. */
export class DecodeError extends Error {
  override name = "DecodeError";
}

const PLAIN_QUANTITY = /^[1-9]\d{0,2}(?:[KMGT]i|[mkMGT])?$/;
const THOUSANDTH_NANOS = 1_000_000n;
const LONGEST_QUANTITY = 256;
const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.(\d+))?(?:Z|[+-]\d\d:\d\d)$/;
const NOT_BASE64 = /[^A-Za-z0-9+/=]|=[^=]|={3}/;

function isInteger(value: unknown, bits: number): boolean {
  return Number.isInteger(value) && (value as number) >= -(2 ** (bits - 1)) && (value as number) < 2 ** (bits - 1);
}

function readQuantity(text: string, inThousandths: boolean): string {
  if (PLAIN_QUANTITY.test(text)) return text;
  if (text.length > LONGEST_QUANTITY) throw new DecodeError(`a quantity may have ${LONGEST_QUANTITY} characters`);
  try {
    const amount = parseQuantity(text.trim());
    return formatQuantity(inThousandths ? roundUp(amount, THOUSANDTH_NANOS) : amount);
  } catch (error) {
    throw error instanceof QuantityError ? new DecodeError(error.message) : error;
  }
}

function readTime(text: string, withMicroseconds: boolean): string {
  const parts = RFC_3339.exec(text);
  const timeMs = Date.parse(text);
  if (!parts || Number.isNaN(timeMs)) {
    throw new DecodeError(`parsing time ${JSON.stringify(text)} as "2006-01-02T15:04:05Z07:00": cannot parse it`);
  }
  if (withMicroseconds) return timestamp(timeMs).replace("Z", `.${(parts[1] ?? "").padEnd(6, "0").slice(0, 6)}Z`);
  return text.length === 20 ? text : timestamp(timeMs);
}

function readBytes(text: string): string {
  const joined = text.replace(/[\r\n]/g, "");
  const fault = NOT_BASE64.exec(joined)?.index ?? (joined.length % 4 ? joined.length - (joined.length % 4) : -1);
  if (fault >= 0) throw new DecodeError(`illegal base64 data at input byte ${fault}`);
  return joined;
}

/** A scalar in the spelling that Kubernetes stores, or undefined if it is of the wrong type. */
export function readScalar(value: unknown, { type, inThousandths = false }: ScalarShape): unknown {
  switch (type) {
    case "string":
      return typeof value === "string" ? value : undefined;
    case "boolean":
      return typeof value === "boolean" ? value : undefined;
    case "number":
      return typeof value === "number" ? value : undefined;
    case "int32":
      return isInteger(value, 32) ? value : undefined;
    case "int64":
      return isInteger(value, 64) ? value : undefined;
    case "intOrString":
      return typeof value === "string" || isInteger(value, 32) ? value : undefined;
    case "quantity":
      return readQuantity(typeof value === "string" ? value : JSON.stringify(value), inThousandths);
    case "time":
    case "microTime":
      return typeof value === "string" ? readTime(value, type === "microTime") : undefined;
    case "bytes":
      return typeof value === "string" ? readBytes(value) : undefined;
    case "raw":
      return value;
  }
}
