import type { Quantity } from "./objects.js";

export type QuantityFormat = "binary" | "decimal" | "exponent";

/** An exact amount in billionths of its unit, and the notation in which it was written. */
export interface Amount {
  nanos: bigint;
  format: QuantityFormat;
}

export class QuantityError extends Error {
  override name = "QuantityError";
}

const NANOS = 1_000_000_000n;
const LARGEST_BINARY_NANOS = (2n ** 63n - 1n) * NANOS;
// Ten to a power beyond this takes long to compute, and measures nothing.
const LARGEST_EXPONENT = 1000;
// Far more than the API accepts, to leave room for sums. Matching takes the square of the length.
const LONGEST_TEXT = 4096;
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?([eEinumkKMGTP]*[-+]?\d*)$/;
const BAD_SYNTAX = "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";

const REMEMBERED_AMOUNTS = 1024;
/** A cluster has few sizes, and each is read many times for every write. */
const recentAmounts = new Map<Quantity, Amount>();

function scaleOf(suffix: string): { format: QuantityFormat; factor: bigint; exponent: number } {
  const decimal = DECIMAL_SUFFIXES.indexOf(suffix);
  if (decimal >= 0) return { format: "decimal", factor: 1n, exponent: (decimal - 3) * 3 };
  const binary = BINARY_SUFFIXES.indexOf(suffix);
  if (binary >= 0) return { format: "binary", factor: 1024n ** BigInt(binary), exponent: 0 };
  const exponent = /^[eE][-+]?\d+$/.test(suffix) ? Number(suffix.slice(1)) : Number.POSITIVE_INFINITY;
  if (Math.abs(exponent) > LARGEST_EXPONENT) throw new QuantityError("unable to parse quantity's suffix");
  return { format: "exponent", factor: 1n, exponent };
}

function divideUp(dividend: bigint, divisor: bigint): bigint {
  return dividend < 0n ? -divideUp(-dividend, divisor) : (dividend + divisor - 1n) / divisor;
}

/** Reads a quantity as Kubernetes does, rounding away from zero at the ninth decimal place. */
export function parseQuantity(text: Quantity): Amount {
  let amount = recentAmounts.get(text);
  if (!amount) {
    amount = Object.freeze(readAmount(text));
    if (recentAmounts.size >= REMEMBERED_AMOUNTS) recentAmounts.clear();
    recentAmounts.set(text, amount);
  }
  return amount;
}

function readAmount(text: Quantity): Amount {
  const parts = text === "" || text.length > LONGEST_TEXT ? null : SYNTAX.exec(text);
  if (!parts) throw new QuantityError(BAD_SYNTAX);
  const [, sign, whole = "", fraction = "", suffix = ""] = parts;
  const { format, factor, exponent } = scaleOf(suffix);
  const digits = BigInt(whole + fraction) * factor;
  const shift = exponent + 9 - fraction.length;
  let nanos = shift >= 0 ? digits * 10n ** BigInt(shift) : divideUp(digits, 10n ** BigInt(-shift));
  if (format === "binary" && nanos > LARGEST_BINARY_NANOS) nanos = LARGEST_BINARY_NANOS;
  return { nanos: sign === "-" ? -nanos : nanos, format };
}

/** Divides by `base` for as long as nothing is lost, at most `limit` times. */
function reduce(value: bigint, base: bigint, limit: number): [value: bigint, times: number] {
  let times = 0;
  let rest = value;
  for (; times < limit && rest % base === 0n; times++) rest /= base;
  return [rest, times];
}

/** The canonical spelling: no fraction, and the largest suffix of the amount's notation that loses nothing. */
export function formatQuantity({ nanos, format }: Amount): Quantity {
  if (nanos === 0n) return "0";
  if (format === "binary" && nanos % NANOS === 0n && (nanos < 0n ? -nanos : nanos) >= 1024n * NANOS) {
    const [value, times] = reduce(nanos / NANOS, 1024n, BINARY_SUFFIXES.length - 1);
    return `${value}${BINARY_SUFFIXES[times]}`;
  }
  if (format === "exponent") {
    const [value, times] = reduce(nanos, 1000n, Math.floor(LARGEST_EXPONENT / 3) + 3);
    return times === 3 ? `${value}` : `${value}e${(times - 3) * 3}`;
  }
  const [value, times] = reduce(nanos, 1000n, DECIMAL_SUFFIXES.length - 1);
  return `${value}${DECIMAL_SUFFIXES[times]}`;
}

export function canonicalQuantity(text: Quantity): Quantity {
  return formatQuantity(parseQuantity(text));
}

/** Negative, zero or positive, as `a` is less than, equal to or more than `b`. */
export function compareQuantities(a: Quantity, b: Quantity): number {
  return a === b ? 0 : Math.sign(Number(parseQuantity(a).nanos - parseQuantity(b).nanos));
}

/** The sum, in the notation of the first amount that is not zero. */
export function addAmounts(a: Amount, b: Amount): Amount {
  return { nanos: a.nanos + b.nanos, format: a.nanos === 0n ? b.format : a.format };
}

/** Rounds away from zero to a multiple of `stepNanos`. */
export function roundUp({ nanos, format }: Amount, stepNanos: bigint): Amount {
  return { nanos: divideUp(nanos, stepNanos) * stepNanos, format };
}

/** The quantity in whole units, rounded up. */
export function bytesOf(text: Quantity): bigint {
  return divideUp(parseQuantity(text).nanos, NANOS);
}

export function quantityOfBytes(bytes: bigint): Quantity {
  return formatQuantity({ nanos: bytes * NANOS, format: "binary" });
}
