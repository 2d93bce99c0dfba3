import fc from "fast-check";

const PLAIN = { noNullPrototype: true };
export const AWKWARD_KEYS = ["__proto__", "constructor", "prototype", "toString", "length", "", "a", "b", "0", "-"];
const WORDS = ["a", "db", "", "../x", "Always", "Delete", "ReadWriteOnce", "In", "50%", "-1", "10.96.0.9", "a.b/c"];
const integers = fc.constantFrom(0, 1, 2, -1, 80, 2 ** 31 - 1);
const words = fc.constantFrom(...WORDS, ...AWKWARD_KEYS);

/** Any JSON, with these keys. */
export function jsonWith(keys) {
  const leaves = fc.oneof(words, integers, fc.constantFrom(null, true, 1.5, 1e300, "\ud800", "delete", "replace"));
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      leaves,
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom(...keys), tie("value"), { maxKeys: 4, ...PLAIN }),
    ),
  })).value;
}

const SCALARS = {
  string: words,
  boolean: fc.boolean(),
  int32: integers,
  int64: integers,
  number: integers,
  bytes: fc.constantFrom("", "YQ=="),
  quantity: fc.constantFrom("1Gi", "0", "-1", "100m", "1000e1000"),
  time: fc.constantFrom("2030-01-01T00:00:00Z", "1969-01-01T00:00:00Z"),
  microTime: fc.constant("2030-01-01T00:00:00.000000Z"),
  intOrString: fc.oneof(words, integers),
  raw: fc.constantFrom({ a: 1 }, {}),
};

/** Values that have a shape's types, and so get past decoding, but need not be valid. */
export function valuesOf(shape, depth = 5) {
  if (shape.type === "list") return fc.array(valuesOf(shape.items, depth), { minLength: 1, maxLength: 2 });
  if (shape.type !== "object") return SCALARS[shape.type];
  if (shape.fields.size === 0 && shape.rest && !shape.lenient)
    return fc.dictionary(words, valuesOf(shape.rest.shape, depth - 1), { minKeys: 1, maxKeys: 2, ...PLAIN });
  if (depth <= 0) return fc.constant({});
  const names = [...shape.fields.keys()].filter((name) => name !== "apiVersion" && name !== "kind");
  return fc.subarray(names, { maxLength: Math.min(3, names.length) }).chain((chosen) => {
    const fields = chosen.map((name) => [name, valuesOf(shape.fields.get(name).shape, depth - 1)]);
    return fc.record(Object.fromEntries(fields), PLAIN);
  });
}
