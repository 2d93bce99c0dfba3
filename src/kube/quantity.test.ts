import fc from "fast-check";
import { expect, test } from "vitest";
import {
  addAmounts,
  bytesOf,
  canonicalQuantity,
  compareQuantities,
  formatQuantity,
  parseQuantity,
  QuantityError,
  quantityOfBytes,
} from "./quantity.js";

const SEEDED = { seed: 134, numRuns: 1000 };
const FACTORS = {
  "": 1n,
  k: 10n ** 3n,
  M: 10n ** 6n,
  G: 10n ** 9n,
  Ki: 2n ** 10n,
  Mi: 2n ** 20n,
  Gi: 2n ** 30n,
  e3: 1000n,
};
const suffixes = fc.constantFrom(...Object.keys(FACTORS));
const quantities = fc
  .tuple(
    fc.constantFrom("", "-"),
    fc.nat(),
    fc.option(fc.nat(9999)),
    fc.oneof(suffixes, fc.constantFrom("m", "u", "e-4")),
  )
  .map(([sign, whole, fraction, suffix]) => `${sign}${whole}${fraction === null ? "" : `.${fraction}`}${suffix}`);

test.each([
  ["1.5Gi", "1536Mi"],
  ["1024Mi", "1Gi"],
  ["0.1", "100m"],
  ["12e6", "12e6"],
  ["100000m", "100"],
  ["1000M", "1G"],
  ["1000Mi", "1000Mi"],
  ["0.5Ki", "512"],
  ["9Ei", "9223372036854775807"],
  ["1e30", "1e30"],
])("%s is spelled %s, as kube-apiserver spells it", (given, canonical) => {
  expect(canonicalQuantity(given)).toBe(canonical);
});

test.each(["", "1GB", "1ki", "1Mi5", "1e", "1 Gi", "1e99999"])("%j is refused", (text) => {
  expect(() => parseQuantity(text)).toThrow(QuantityError);
});

test("the canonical spelling keeps the value, and settles", () => {
  fc.assert(
    fc.property(quantities, (text) => {
      const canonical = canonicalQuantity(text);
      expect(compareQuantities(canonical, text)).toBe(0);
      expect(canonical).not.toContain(".");
      const again = canonicalQuantity(canonical);
      expect(canonicalQuantity(again)).toBe(again);
    }),
    SEEDED,
  );
});

test("order and sums agree with whole numbers, whatever the suffixes", () => {
  const sized = fc
    .tuple(fc.nat(), suffixes)
    .map(([count, suffix]) => ({ text: `${count}${suffix}`, bytes: BigInt(count) * FACTORS[suffix] }));
  fc.assert(
    fc.property(sized, sized, (a, b) => {
      expect(compareQuantities(a.text, b.text)).toBe(Math.sign(Number(a.bytes - b.bytes)));
      expect(bytesOf(formatQuantity(addAmounts(parseQuantity(a.text), parseQuantity(b.text))))).toBe(a.bytes + b.bytes);
      expect(bytesOf(quantityOfBytes(a.bytes))).toBe(a.bytes);
    }),
    SEEDED,
  );
});
