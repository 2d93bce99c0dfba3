import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { FAREWELL_MS } from "../src/apiserver/http/watch.js";
import { CORE, configMap } from "./support/api.js";
import { scratchFolder } from "./support/processes.js";
import { spawnUp } from "./support/server.js";

const MAPS = `${CORE}/configmaps`;
const WATCHED = `${MAPS}?labelSelector=watched`;
const watched = (name, text = "") => ({ ...configMap(name, { watched: "yes" }), data: { text } });
const summary = ({ type, object: { metadata } }) => `${type} ${metadata.name} ${metadata.resourceVersion}`;
const revisionOf = async (client) => (await client.send("GET", WATCHED)).body.metadata.resourceVersion;
const watchFrom = (client, version) => client.open("GET", `${WATCHED}&watch=1&resourceVersion=${version}`);

/** Reads `count` events, hanging up and resuming after every `stretch` of them. */
async function follow(client, from, count, stretch = count) {
  const heard = [];
  for (let version = from; heard.length < count; ) {
    for await (const event of client.eventsOf(await watchFrom(client, version))) {
      expect(event.type, event.object.message).not.toBe("ERROR");
      version = event.object.metadata.resourceVersion;
      if (heard.push(summary(event)) % stretch === 0 || heard.length === count) break;
    }
  }
  return heard;
}

test("under concurrent writers, every watcher hears each change once and in order, however often it resumes", async () => {
  const client = await spawnUp(await scratchFolder()).ready();
  const [writers, lives] = [8, 25];
  const from = await revisionOf(client);
  const watchers = [undefined, 1, 7, 100].map((stretch) => follow(client, from, writers * lives * 3, stretch));
  const told = [];
  const write = async (name) => {
    for (let life = 0; life < lives; life++) {
      const created = await client.send("POST", MAPS, watched(name));
      const updated = await client.send("PUT", `${MAPS}/${name}`, watched(name, "new"));
      await client.send("DELETE", `${MAPS}/${name}`);
      told.push(summary({ type: "ADDED", object: created.body }), summary({ type: "MODIFIED", object: updated.body }));
    }
  };
  await Promise.all(Array.from({ length: writers }, (_, writer) => write(`w${writer}`)));

  const [heard, ...others] = await Promise.all(watchers);
  for (const other of others) expect(other).toEqual(heard);
  const versions = heard.map((line) => Number(line.split(" ")[2]));
  expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
  expect(heard.filter((line) => !line.startsWith("DELETED")).sort()).toEqual(told.sort());
  const types = heard.filter((line) => line.includes(" w0 ")).map((line) => line.split(" ")[0]);
  expect(types).toEqual(Array(lives).fill(["ADDED", "MODIFIED", "DELETED"]).flat());
});

test("after a crash, a watch that has missed a change gets 410, and one from a new list goes on", async () => {
  const folder = await scratchFolder();
  const first = spawnUp(folder);
  const before = await first.ready();
  const old = await revisionOf(before);
  await before.send("POST", MAPS, watched("missed"));
  await first.kill();

  const client = await spawnUp(folder).ready();
  const { value } = await client.eventsOf(await watchFrom(client, old)).next();
  expect(value).toMatchObject({ type: "ERROR", object: { code: 410, reason: "Expired" } });
  const from = await revisionOf(client);
  const { body } = await client.send("POST", MAPS, watched("next"));
  expect(await follow(client, from, 1)).toEqual([summary({ type: "ADDED", object: body })]);
});

test("watchers that do not read are cut off, under a memory cap, while another hears everything", async () => {
  const client = await spawnUp(await scratchFolder(), { nodeFlags: ["--max-old-space-size=256"] }).ready();
  const from = await revisionOf(client);
  await client.send("POST", MAPS, watched("big"));
  const writes = 130;
  const change = (index) => client.send("PUT", `${MAPS}/big`, watched("big", `${index}`.padEnd(1_000_000, "x")));
  const reader = follow(client, from, writes + 1);
  for (let index = 0; index < 30; index++) await change(index);
  const stalled = await Promise.all(Array.from({ length: 20 }, () => watchFrom(client, from)));
  for (const response of stalled) response.on("error", () => {});
  for (let index = 30; index < writes; index++) expect((await change(index)).code).toBe(200);
  expect(await reader).toHaveLength(writes + 1);

  // A client cannot see that it was cut off without reading, which would make it one that reads.
  await sleep(FAREWELL_MS + 1000);
  await revisionOf(client);
  for (const response of stalled) {
    const types = [];
    for await (const { type } of client.eventsOf(response)) types.push(type);
    expect([response.complete, types.includes("ERROR"), types.length < writes]).toEqual([false, false, true]);
  }
});
