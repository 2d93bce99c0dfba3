import fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { afterEach, expect, test, vi } from "vitest";
import { APPS, CLAIMS, CORE, claim, configMap, pod, TABLE, testApi, workload } from "../../test/support/api.js";
import { AWKWARD_KEYS, jsonWith, valuesOf } from "../../test/support/arbitraries.js";
import { fuzzing } from "../../test/support/fuzzing.js";
import { encodeMessage, protobufBody } from "../../test/support/protobuf.js";
import { canonicalQuantity, compareQuantities, QuantityError } from "../kube/quantity.js";
import { readerOf } from "./custom/json-path.js";
import { applyJsonPatch } from "./patch/json-patch.js";
import { mergePatch } from "./patch/merge-patch.js";
import { conformPartial } from "./schema/conform.js";
import { RESOURCE_FACTS, shapeNamed } from "./schema/facts.js";
import { decodeProtobuf } from "./schema/protobuf.js";

vi.setConfig({ testTimeout: 1_800_000 });

const PROTOBUF = { "content-type": "application/vnd.kubernetes.protobuf" };
/** Kubernetes itself answers these with 500. */
const KUBERNETES_500 = /^(failed to create typed patch object|resourceVersion should not be set)/;
const DIRECTIVES = ["$patch", "$retainKeys", "$setElementOrder/containers", "$deleteFromPrimitiveList/finalizers"];
const KEYS = [
  ...AWKWARD_KEYS,
  ...DIRECTIVES,
  "metadata",
  "spec",
  "status",
  "containers",
  "name",
  "finalizers",
  "labels",
  "managedFields",
];

const sharedState = () => [Object, Object.prototype, Array.prototype, Object.prototype.toString].map(Reflect.ownKeys);
const pristine = sharedState();
afterEach(() => expect(sharedState()).toEqual(pristine));

const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 12 });
const resources = fc.constantFrom(...RESOURCE_FACTS.filter(({ verbs }) => verbs.includes("create")));
const pathOf = ({ apiVersion, namespaced, plural }) =>
  `${apiVersion === "v1" ? "/api" : "/apis"}/${apiVersion}${namespaced ? "/namespaces/default" : ""}/${plural}`;

async function expectClear(answering) {
  const response = await answering;
  const body = await response.json();
  if (response.ok) return;
  expect(body).toMatchObject({ kind: "Status", code: response.status });
  expect(JSON.stringify(body)).not.toMatch(/Cannot read prop|is not a function|is not iterable|call stack/);
  if (response.status >= 500) expect(body.message).toMatch(KUBERNETES_500);
}

const named = (name, fields) => ({ metadata: { name }, ...fields });
const VERSION = {
  name: "v1",
  served: true,
  storage: true,
  schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
};
const VALID = [
  [`${CORE}/pods`, pod("a")],
  [CLAIMS, claim("a")],
  [`${CORE}/configmaps`, configMap("a")],
  [`${CORE}/services`, named("a", { spec: { ports: [{ port: 80 }] } })],
  [`${CORE}/resourcequotas`, named("a", { spec: { hard: { pods: "9" } } })],
  ["/api/v1/nodes", named("a")],
  [
    "/api/v1/persistentvolumes",
    named("a", { spec: { accessModes: ["ReadWriteOnce"], capacity: { storage: "1Gi" }, hostPath: { path: "/a" } } }),
  ],
  [`${APPS}/statefulsets`, workload("StatefulSet", "a")],
  [`${APPS}/deployments`, workload("Deployment", "a")],
  [
    "/apis/batch/v1/namespaces/default/jobs",
    named("a", { spec: { template: { spec: pod("a", { restartPolicy: "Never" }).spec } } }),
  ],
  [
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    named("widgets.example.com", {
      spec: {
        group: "example.com",
        scope: "Cluster",
        names: { kind: "Widget", plural: "widgets" },
        versions: [VERSION],
      },
    }),
  ],
  ["/apis/example.com/v1/widgets", named("a", { apiVersion: "example.com/v1", kind: "Widget", spec: { a: [1] } })],
];

async function furnished() {
  const api = await testApi();
  const targets = [];
  for (const [path, object] of VALID) {
    const stored = await api.send("POST", path, object);
    expect(stored.metadata.uid, stored.message).toBeDefined();
    const { apiVersion, kind, metadata } = stored;
    const { shape } = api.api.backend.registry.ofKind(stored);
    targets.push({
      path,
      url: `${path}/${metadata.name}`,
      stored,
      shape,
      identity: { apiVersion, kind, metadata: { name: metadata.name } },
    });
  }
  return { ...api, targets };
}

function pointersIn(value, pointer = "") {
  const children = typeof value === "object" && value ? Object.entries(value) : [];
  return [
    pointer,
    ...children.flatMap(([key, child]) => pointersIn(child, `${pointer}/${jsonPatch.escapePathComponent(key)}`)),
  ];
}

function operationsOn(document) {
  const known = fc.constantFrom(...pointersIn(document).filter((pointer) => !pointer.includes("fieldsV1/")));
  const pointer = fc.oneof(
    known,
    known,
    fc.tuple(known, fc.constantFrom(...KEYS)).map((steps) => steps.join("/")),
    jsonWith(KEYS),
  );
  const op = fc.constantFrom("add", "remove", "replace", "move", "copy", "test", "_get");
  return fc.array(fc.record({ op, path: pointer, from: pointer, value: jsonWith(KEYS) }), {
    minLength: 1,
    maxLength: 2,
  });
}

test("an object of any kind with fields of the right types is stored and shown, or refused clearly", async () => {
  const objects = resources.chain((resource) =>
    fc.tuple(fc.constant(pathOf(resource)), valuesOf(shapeNamed(resource.type))),
  );
  await fc.assert(
    fc.asyncProperty(objects, async ([path, object]) => {
      const { request } = await testApi();
      await expectClear(request("POST", path, { ...object, metadata: { ...object.metadata, name: "a" } }));
      await expectClear(request("GET", path, undefined, TABLE));
    }),
    fuzzing(500),
  );
});

test("any patch of any type is applied or refused clearly, and leaves an object that can be shown and deleted", async () => {
  const { targets } = await furnished();
  const patches = fc.constantFrom(...targets.keys()).chain((index) => {
    const { stored, shape, identity } = targets[index];
    const bodies = fc.oneof(valuesOf(shape), valuesOf(shape), jsonWith(KEYS));
    const patch = fc.oneof(
      fc.tuple(fc.constant("json"), operationsOn(stored)),
      fc.tuple(fc.constantFrom("merge", "strategic"), bodies),
      fc.tuple(
        fc.constant("apply"),
        bodies.map((body) => mergePatch(body, identity)),
      ),
    );
    return fc.tuple(
      fc.constant(index),
      fc.array(fc.tuple(patch, fc.constantFrom("", "", "/status", "/scale")), { minLength: 1, maxLength: 6 }),
    );
  });
  await fc.assert(
    fc.asyncProperty(patches, async ([index, steps]) => {
      const { request } = await furnished();
      const { url, path } = targets[index];
      for (const [[type, body], subresource] of steps) {
        await expectClear(request(type, `${url}${subresource}?fieldManager=${type}`, JSON.stringify(body)));
        await expectClear(request("GET", path, undefined, TABLE));
      }
      await expectClear(request("GET", "/apis/example.com/v1/widgets", undefined, TABLE));
      await expectClear(request("DELETE", url));
    }),
    fuzzing(300),
  );
});

test("a JSON patch that is accepted does what the RFC's reference library does", () => {
  const document = { a: [1, { b: [] }], b: { a: null, "c/d": "x" } };
  fc.assert(
    fc.property(operationsOn(document), (operations) => {
      const outcomeOf = (apply) => {
        try {
          return JSON.stringify(apply(structuredClone(document), structuredClone(operations)));
        } catch {
          return undefined;
        }
      };
      const ours = outcomeOf(applyJsonPatch);
      const theirs = ours && outcomeOf((target, patch) => jsonPatch.applyPatch(target, patch, true).newDocument);
      if (theirs) expect(ours).toBe(theirs);
    }),
    fuzzing(2000),
  );
});

const messages = resources
  .filter(({ kind }) => kind !== "CustomResourceDefinition")
  .chain((resource) => fc.tuple(fc.constant(resource), valuesOf(shapeNamed(resource.type))))
  .map(([resource, object]) => {
    const shape = shapeNamed(resource.type);
    return {
      resource,
      shape,
      object,
      bytes: protobufBody(resource.apiVersion, resource.kind, encodeMessage(object, shape)),
    };
  });

test("protobuf means what the same object means as JSON", () => {
  fc.assert(
    fc.property(messages, ({ resource: { apiVersion, kind }, shape, object, bytes }) => {
      const meaning = (value) => jsonPatch.deepClone(conformPartial(value, shape).value);
      expect(
        jsonPatch.compare(meaning(decodeProtobuf(bytes, shape)), meaning({ ...object, apiVersion, kind })),
      ).toEqual([]);
    }),
    fuzzing(1000),
  );
});

test("damaged protobuf is read or refused clearly", async () => {
  const { request } = await testApi();
  const damages = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(messages, damages, async ({ resource, bytes }, changes) => {
      const damaged = Buffer.from(bytes);
      for (const [place, byte] of changes) damaged[damaged.length - 1 - (place % damaged.length)] = byte;
      await expectClear(request("POST", `${pathOf(resource)}?dryRun=All`, damaged, PROTOBUF));
    }),
    fuzzing(1000),
  );
});

test("any selector, page or version in a URL is served or refused clearly", async () => {
  const { request } = await furnished();
  const parameters = fc.constantFrom("labelSelector", "fieldSelector", "continue", "limit", "includeObject");
  const values = textOf(..."=!,()<>\\ /-1", " in ", " notin ", "metadata.name", "spec.nodeName", "é", ...AWKWARD_KEYS);
  await fc.assert(
    fc.asyncProperty(parameters, values, (name, value) =>
      expectClear(request("GET", `${CORE}/pods?${name}=${encodeURIComponent(value)}`, undefined, TABLE)),
    ),
    fuzzing(1000),
  );
});

test("any text is refused as a quantity, or has a canonical spelling of the same value", () => {
  fc.assert(
    fc.property(textOf(..."0019.+-eEiKMmn ", "000", "e1000", "e-1000", "Gi"), (text) => {
      let canonical: string;
      try {
        canonical = canonicalQuantity(text);
      } catch (error) {
        return void expect(error).toBeInstanceOf(QuantityError);
      }
      expect(compareQuantities(canonical, text)).toBe(0);
    }),
    { ...fuzzing(5000), examples: [["1000e1000"]] },
  );
});

test("any JSONPath gives a part of the object or nothing, and a value's own path finds it", () => {
  const partsOf = (value) => [
    value,
    ...(typeof value === "object" && value ? Object.values(value).flatMap(partsOf) : []),
  ];
  const paths = textOf(...".[]*'\"\\ ", "[?(@", ")]", "==", "!=", "[0]", "[-1]", ".a", ...AWKWARD_KEYS);
  fc.assert(
    fc.property(paths, jsonWith(AWKWARD_KEYS), fc.constantFrom(...AWKWARD_KEYS), (path, value, key) => {
      expect([undefined, ...partsOf(value)]).toContain(readerOf(path)(value));
      const holder = { list: [{ type: "b" }, { type: "a b", [key]: value }] };
      expect(readerOf(`.list[?(@.type == "a b")]['${key}']`)(holder)).toBe(value);
    }),
    { ...fuzzing(2000), examples: [["[?(@!=)]", [{ toString: {} }], "a"]] },
  );
});
