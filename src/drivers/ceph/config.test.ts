import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { readConfig } from "./config.js";
import { idOf, placeOf } from "./place.js";
import { userOf } from "./session.js";

const folder = mkdtempSync(join(tmpdir(), "ceph-config-"));
afterAll(() => rmSync(folder, { recursive: true }));

function read(text: string) {
  writeFileSync(join(folder, "config.json"), text);
  return readConfig(join(folder, "config.json"), "cephfs");
}

const entry = { clusterID: "a", monitors: ["10.0.0.1:6789"] };

test.each([
  { cephFS: { controllerPublishSecretRef: { name: "n", namespace: "ns" } } },
  { cephfs: { controllerPublishSecretRef: { secretName: "n", secretNamespace: "ns" } } },
])("the publish secret is read from %j", async (section) => {
  const text = `\uFEFF${JSON.stringify([{ ...entry, ...section, nfs: {} }], null, "\t").replaceAll("\n", "\r\n")}`;
  expect(await read(text)).toMatchObject([
    { isDefault: true, scope: "csi", secretRefs: { controllerPublish: { name: "n", namespace: "ns" } } },
  ]);
});

test.each([
  [[entry, entry], "appears twice"],
  [[{ ...entry, monitors: ["a --id=admin"] }], "not a monitor's address"],
  [[{ ...entry, cephFS: { nodeStageSecretRef: { name: "n" } } }], "needs a name and a namespace"],
])("%j is refused", (entries, why) => expect(read(JSON.stringify(entries))).rejects.toThrow(why));

test("a key is taken with the newline that a shell leaves, and a wrong one is never quoted", () => {
  const key = "AQAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAA==";
  expect(userOf({ adminID: "client.me", adminKey: `${key}\n` })).toEqual({ id: "me", key });
  expect(() => userOf({ userID: "me", userKey: "hunter2" })).toThrow(/^(?!.*hunter2).*not a Ceph key/);
});

test("an ID leads back to its volume, and to nothing else", () => {
  const place = { clusterID: "east:1", pool: "rbd", name: "csi-vol-1" };
  expect(idOf("volume", place)).toBe("v1:rbd:csi-vol-1:east:1");
  expect(placeOf("volume", idOf("volume", place))).toEqual(place);
  for (const id of [idOf("snapshot", place), "v1:rbd:other/image:a", "v1:--all:x:a", "an-image"])
    expect(placeOf("volume", id)).toBeUndefined();
});
