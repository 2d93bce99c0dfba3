import fc from "fast-check";
import { expect, test } from "vitest";
import { formatLabelSelector, parseFieldSelector, parseLabelSelector } from "./selector-syntax.js";
import { matchesSelector } from "./selectors.js";
import { StatusError } from "./status.js";

const SEEDED = { seed: 134, numRuns: 1000 };
const keys = fc.constantFrom("tier", "example.com/team", "in", "constructor");
const values = fc.constantFrom("gold", "", "notin", "7");
const labelSets = fc
  .dictionary(keys, values, { noNullPrototype: true })
  .map((labels) => new Map(Object.entries(labels)));

/** A requirement as text, with what it means. */
const terms = fc
  .tuple(keys, values, values)
  .chain(([key, a, b]) =>
    fc.constantFrom(
      { text: key, holds: (labels) => labels.has(key) },
      { text: `! ${key}`, holds: (labels) => !labels.has(key) },
      { text: `${key}=${a}`, holds: (labels) => labels.get(key) === a },
      { text: `${key} == ${a}`, holds: (labels) => labels.get(key) === a },
      { text: `${key}!=${a}`, holds: (labels) => labels.get(key) !== a },
      { text: `${key} in (${a}, ${b})`, holds: (labels) => [a, b].includes(labels.get(key)) },
      { text: `${key} notin(${a},${b})`, holds: (labels) => ![a, b].includes(labels.get(key)) },
      { text: `${key}>6`, holds: (labels) => labels.get(key) === "7" },
    ),
  );

test("a label selector matches when each of its terms holds, also after being printed and read again", () => {
  fc.assert(
    fc.property(fc.array(terms, { maxLength: 3 }), labelSets, (chosen, labels) => {
      const selector = parseLabelSelector(chosen.map(({ text }) => text).join(","));
      for (const each of [selector, parseLabelSelector(formatLabelSelector(selector))]) {
        expect(matchesSelector(Object.fromEntries(labels), each)).toBe(chosen.every(({ holds }) => holds(labels)));
      }
    }),
    SEEDED,
  );
});

test.each(["a in (b", "a=b=c", "!a=b", "a>x", "a,", "A_/b", "a b", "=a"])(
  "the label selector %j is refused",
  (text) => {
    expect(() => parseLabelSelector(text)).toThrow(StatusError);
  },
);

test("an escaped value of a field selector comes back whole", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.string({ unit: fc.constantFrom(..."a,=\\! ") }), fc.boolean())), (pairs) => {
      const text = pairs.map(([value, isNegated]) => `f${isNegated ? "!=" : "="}${value.replace(/[\\,=]/g, "\\$&")}`);
      expect(parseFieldSelector(text.join(","))).toEqual(
        pairs.map(([value, isNegated]) => ({ field: "f", value, isNegated })),
      );
    }),
    SEEDED,
  );
});
