import fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { expect, test } from "vitest";
import { applyConfiguration } from "../fields/apply.js";
import { shapeNamed } from "../schema/facts.js";
import { applyJsonPatch } from "./json-patch.js";
import { mergePatch } from "./merge-patch.js";
import { strategicPatch } from "./strategic-patch.js";

const SEEDED = { seed: 134, numRuns: 500 };
const POD_SPEC = shapeNamed("core.v1.PodSpec");

function frozen(value) {
  if (typeof value === "object" && value) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

function documentsWith(...keys) {
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, fc.nat(3), fc.array(fc.nat(3), { maxLength: 3 }), tie("object")),
    object: fc.dictionary(fc.constantFrom(...keys), tie("value"), { noNullPrototype: true }),
  }));
  return object.map(frozen);
}

const isObject = (value) => typeof value === "object" && !Array.isArray(value);

function mergeDifference(from, to) {
  if (!isObject(from) || !isObject(to)) return to;
  const changes = Object.entries(to).map(([key, value]) => [
    key,
    Object.hasOwn(from, key) ? mergeDifference(from[key], value) : value,
  ]);
  return Object.fromEntries([...Object.keys(from).map((key) => [key, null]), ...changes]);
}

const containers = fc
  .uniqueArray(
    fc.record({ name: fc.constantFrom(..."abcde"), image: fc.constantFrom("x", "y") }, { noNullPrototype: true }),
    { selector: ({ name }) => name },
  )
  .map(frozen);

test("the merge patch between two documents turns one into the other, whatever their keys", () => {
  const documents = documentsWith("a", "b", "constructor", "__proto__");
  fc.assert(
    fc.property(documents, documents, (from, to) => {
      const patch = mergeDifference(from, to);
      for (const result of [mergePatch(from, patch), strategicPatch(from, patch, undefined)]) {
        expect(sorted(result)).toEqual(sorted(to));
      }
    }),
    SEEDED,
  );
});

function sorted(value) {
  return isObject(value)
    ? Object.keys(value)
        .sort()
        .map((key) => [key, sorted(value[key])])
    : value;
}

test("the JSON patch between two documents turns one into the other", () => {
  const documents = documentsWith("a", "b/c", "~");
  fc.assert(
    fc.property(
      documents,
      documents,
      (from, to) => void expect(applyJsonPatch(from, jsonPatch.compare(from, to))).toEqual(to),
    ),
    SEEDED,
  );
});

test("a JSON patch cannot reach a prototype, or grow without bound", () => {
  expect(() => applyJsonPatch({}, [{ op: "add", path: "/__proto__/polluted", value: 1 }])).toThrow("rejected");
  const doubling = Array.from({ length: 60 }, (_, index) => ({ op: "copy", from: "/a", path: `/a/${index}` }));
  expect(() => applyJsonPatch({ a: { text: "x".repeat(1000) } }, doubling)).toThrow("rejected");
});

test("the strategic patch that kubectl would send gives the wanted list, in order", () => {
  fc.assert(
    fc.property(containers, containers, (from, to) => {
      const dropped = from.filter(({ name }) => !to.some((kept) => kept.name === name));
      const changed = to.filter(({ name, image }) => !from.some((old) => old.name === name && old.image === image));
      const patch = {
        "$setElementOrder/containers": to.map(({ name }) => ({ name })),
        containers: [...changed, ...dropped.map(({ name }) => ({ name, $patch: "delete" }))],
      };
      expect(strategicPatch({ containers: from }, patch, POD_SPEC)).toEqual({ containers: to });
    }),
    SEEDED,
  );
});

test("a strategic patch loses no item, and shares those that it does not name", () => {
  fc.assert(
    fc.property(containers, containers, (from, given) => {
      const result = strategicPatch({ containers: from }, { containers: given }, POD_SPEC).containers;
      const untouched = from.filter(({ name }) => !given.some((other) => other.name === name));
      expect(result.filter((item) => untouched.includes(item))).toEqual(untouched);
      expect(result.filter((item) => !untouched.includes(item))).toEqual(given);
    }),
    SEEDED,
  );
});

test("after any forced applies, an object holds exactly the items that some manager still applies", () => {
  const shape = shapeNamed("core.v1.Pod");
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.constantFrom("alice", "bob"), containers), { minLength: 1 }), (applies) => {
      let live: unknown;
      for (const [manager, wanted] of applies) {
        const intent = { metadata: { name: "db" }, spec: { containers: wanted } };
        const author = { manager, apiVersion: "v1", time: "2030-01-01T00:00:00Z" };
        live = frozen(applyConfiguration(live, intent, { shape, blank: { metadata: {} }, author, force: true }));
        expect(live.spec?.containers ?? []).toEqual(expect.arrayContaining(wanted));
      }
      const names = new Set([...new Map(applies).values()].flat().map(({ name }) => name));
      expect(new Set(live.spec?.containers?.map(({ name }) => name))).toEqual(names);
    }),
    SEEDED,
  );
});
