import { randomBytes } from "node:crypto";
import { mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ClassicLevel } from "classic-level";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { expireHistory } from "../apiserver/history-expiry.js";
import { JumpingClock } from "../embedded/jumping-clock.js";
import { UserError } from "../kube/errors.js";
import { openDurableStore } from "./durable.js";
import { Store } from "./store.js";

const thing = (name, value = 0) => ({ apiVersion: "v1", kind: "Thing", metadata: { name }, value });
const put = (store, name, value?) => store.transact((transaction) => transaction.put("things", thing(name, value)));
const namesIn = (store) => [...store.collection("things").objects.keys()].sort();

function storeOnSlowDisk() {
  const batches = [];
  const write = (revisions) => new Promise((resolve, reject) => batches.push({ revisions, resolve, reject }));
  return { store: new Store({ revision: 1, collections: new Map() }, { write, close: async () => {} }), batches };
}

test("a write is neither read, heard nor acknowledged before it is on disk", async () => {
  const { store, batches } = storeOnSlowDisk();
  const seen = [];
  store.collection("things").listen(({ key }) => seen.push(`heard ${key}`));
  const writes = ["a", "b"].map((name) => put(store, name).then(() => seen.push(`acknowledged ${name}`)));
  await vi.waitFor(() => expect(batches).toHaveLength(1));
  expect([seen, namesIn(store), batches[0].revisions.length]).toEqual([[], [], 2]);
  batches[0].resolve();
  await Promise.all(writes);
  expect(seen).toEqual(["heard a", "heard b", "acknowledged a", "acknowledged b"]);
});

test("a failed batch takes the writes behind it along, and later ones succeed", async () => {
  const { store, batches } = storeOnSlowDisk();
  const first = put(store, "a");
  await vi.waitFor(() => expect(batches).toHaveLength(1));
  const second = put(store, "b");
  batches[0].reject(new Error("No space left on device"));
  await Promise.all([first, second].map((write) => expect(write).rejects.toThrow("No space left")));
  const third = store.transact(
    (transaction) => [transaction.get("things", "a"), transaction.put("things", thing("c"))][0],
  );
  await vi.waitFor(() => expect(batches).toHaveLength(2));
  batches[1].resolve();
  expect([await third, namesIn(store)]).toEqual([undefined, ["c"]]);
});

test("a transaction that throws leaves nothing", async () => {
  const store = Store.inMemory();
  const failing = store.transact((transaction) => {
    transaction.put("things", thing("a"));
    throw new Error("refused");
  });
  await expect(failing).rejects.toThrow("refused");
  expect(await store.transact((transaction) => [...transaction.all("things")])).toEqual([]);
});

test("all listeners hear changes in order, even when one of them writes", async () => {
  const store = Store.inMemory();
  const heard = [];
  store.collection("things").listen(({ key }) => key === "a" && put(store, "b"));
  store.collection("things").listen(({ key }) => heard.push(key));
  await put(store, "a");
  expect(heard).toEqual(["a", "b"]);
});

test("a fork shares objects and nothing else", async () => {
  const store = Store.inMemory();
  const shared = await put(store, "a");
  const fork = store.fork();
  await Promise.all([put(fork, "b"), put(store, "c")]);
  expect([namesIn(store), namesIn(fork)]).toEqual([
    ["a", "c"],
    ["a", "b"],
  ]);
  expect(fork.collection("things").objects.get("a")).toBe(shared);
});

describe("on disk", () => {
  async function filledDirectory() {
    const directory = await mkdtemp(join(tmpdir(), "stowage-store-"));
    onTestFinished(() => rm(directory, { recursive: true, force: true }));
    const store = await openDurableStore(directory);
    for (const name of ["a", "b", "c"]) await put(store, name);
    const removed = await store.transact((transaction) => transaction.remove("things", thing("c")));
    await store.close();
    const log = join(
      directory,
      (await readdir(directory)).find((name) => name.endsWith(".log")),
    );
    return { directory, log, lastVersion: Number(removed.metadata.resourceVersion) };
  }

  test("objects outlive a restart, and resourceVersions never repeat", async () => {
    const { directory, lastVersion } = await filledDirectory();
    const store = await openDurableStore(directory);
    expect(namesIn(store)).toEqual(["a", "b"]);
    expect(Number((await put(store, "d")).metadata.resourceVersion)).toBeGreaterThan(lastVersion);
    await store.close();
  });

  test("a name that UTF-8 cannot hold is refused, and does not spoil the store", async () => {
    const { directory } = await filledDirectory();
    const store = await openDurableStore(directory);
    for (const name of ["\ud800", "\ud801"]) await expect(put(store, name)).rejects.toThrow("not valid Unicode");
    await put(store, "\u{1f600}");
    await store.close();
    const reopened = await openDurableStore(directory);
    expect(namesIn(reopened)).toEqual(["a", "b", "\u{1f600}"]);
    await reopened.close();
  });

  test("deleted objects give their room back, and the others stay", async () => {
    const { directory } = await filledDirectory();
    const store = await openDurableStore(directory);
    const things = Array.from({ length: 2000 }, (_, index) => thing(`gone-${index}`, randomBytes(500).toString("hex")));
    for (const verb of ["put", "remove"])
      await store.transact((transaction) => things.map((each) => transaction[verb]("things", each)));
    await store.close();
    const sizes = await Promise.all((await readdir(directory)).map((name) => stat(join(directory, name))));
    expect(sizes.reduce((sum, { size }) => sum + size, 0)).toBeLessThan(100_000);
    const reopened = await openDurableStore(directory);
    onTestFinished(() => reopened.close());
    expect(namesIn(reopened)).toEqual(["a", "b"]);
  });

  test("a store in use is refused", async () => {
    const { directory } = await filledDirectory();
    const store = await openDurableStore(directory);
    await expect(openDurableStore(directory)).rejects.toThrow("in use by another running cluster");
    await store.close();
  });

  test.each([
    ["its log is gone", ({ log }) => rm(log)],
    ["its log is cut short", async ({ log }) => writeFile(log, (await readFile(log)).subarray(0, -20))],
    ["a byte of its log has changed", async ({ log }) => writeFile(log, (await readFile(log)).fill(0x7e, 40, 41))],
    ["its CURRENT file is gone", ({ directory }) => rm(join(directory, "CURRENT"))],
  ])("a store is refused, every time, when %s", async (_, damage) => {
    const filled = await filledDirectory();
    await damage(filled);
    for (let attempt = 0; attempt < 2; attempt++) {
      const opening = openDurableStore(filled.directory);
      await expect(opening).rejects.toThrow(UserError);
      await expect(opening).rejects.toThrow("damaged");
    }
  });

  test("a write that was reported as failed stays undone, even if it reached the disk", async () => {
    const { directory } = await filledDirectory();
    const store = await openDurableStore(directory);
    const { batch } = ClassicLevel.prototype;
    const spy = vi.spyOn(ClassicLevel.prototype, "batch").mockImplementationOnce(function () {
      const chained = batch.call(this);
      const write = chained.write.bind(chained);
      chained.write = (options) => write(options).then(() => Promise.reject(new Error("sync failed")));
      return chained;
    });
    onTestFinished(() => spy.mockRestore());
    await expect(Promise.all([put(store, "a", 1), put(store, "lost")])).rejects.toThrow("sync failed");
    await put(store, "later");
    await store.close();
    const reopened = await openDurableStore(directory);
    expect([namesIn(reopened), reopened.collection("things").objects.get("a").value]).toEqual([["a", "b", "later"], 0]);
    await reopened.close();
  });
});

test("old changes are forgotten after five minutes, but never the latest thousand or a younger one", async () => {
  const store = Store.inMemory();
  const clock = new JumpingClock({ startMs: 0, flows: false, calm: async () => {} });
  onTestFinished(expireHistory(store, clock));
  const write = (count) => Promise.all(Array.from({ length: count }, (_, index) => put(store, "a", index)));
  const remembers = (count) => store.collection("things").changesAfter(store.revision - count)?.length === count;
  await write(3000);
  await clock.jumpTo(300_000);
  expect(remembers(3000)).toBe(true);
  await write(2000);
  await clock.jumpTo(600_000);
  expect([remembers(2000), remembers(2001)]).toEqual([true, false]);
  await clock.jumpTo(900_000);
  expect([remembers(1000), remembers(1001)]).toEqual([true, false]);
});
