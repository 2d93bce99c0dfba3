import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CLAIMS, CORE, claim, configMap } from "./support/api.js";
import { storageClass } from "./support/manifests.js";
import { scratchFolder } from "./support/processes.js";
import { spawnUp } from "./support/server.js";

const ROUNDS = Number(process.env.STOWAGE_KILL_ROUNDS ?? 20);
const MAPS = `${CORE}/configmaps`;
const [WRITERS, NAMES_EACH, CLAIMS_KEPT] = [6, 8, 6];
const versionOf = ({ metadata }) => Number(metadata.resourceVersion);

class Cut extends Error {}

/** What the clients have been told, which the cluster must still hold after any crash. */
class Witness {
  /** For each ConfigMap, the values that it may have: two while a write is unanswered. Undefined is absence. */
  maps = new Map();
  /** For each claim that holds a file, its volume. */
  claims = new Map();
  newest = 0;
  newestAtStart = 0;
  watchedTo = 0;
  serial = 0;
  counts = { POST: 0, PUT: 0, DELETE: 0, files: 0, clones: 0, events: 0 };

  constructor(readonly folder) {}

  async ask(client, method, path, body?) {
    const answer = await client.send(method, path, body).catch(() => Promise.reject(new Cut()));
    expect(answer.code, JSON.stringify(answer.body)).toBeLessThan(300);
    if (method === "POST" || method === "PUT") expect(versionOf(answer.body)).toBeGreaterThan(this.newestAtStart);
    if (method !== "GET") this.counts[method]++;
    this.newest = Math.max(this.newest, versionOf(answer.body) || 0);
    return answer.body;
  }

  fileOn(volume) {
    return join(this.folder, "disks/local.csi.stowage/volumes", volume, "data/file");
  }

  async writeMap(client, writer) {
    const serial = ++this.serial;
    const name = `w${writer}-${serial % NAMES_EACH}`;
    const [before] = this.maps.get(name) ?? [];
    // Some values span several blocks of the store's log.
    const value = before && serial % 3 === 0 ? undefined : `${serial}:`.padEnd(serial % 11 === 0 ? 70_000 : 50, "x");
    this.maps.set(name, [before, value]);
    const object = value && { ...configMap(name, { witnessed: "yes" }), data: { value } };
    if (!before) await this.ask(client, "POST", MAPS, object);
    else await this.ask(client, value ? "PUT" : "DELETE", `${MAPS}/${name}`, object);
    this.maps.set(name, [value]);
  }

  /** Makes a claim, or a clone of the last one, and puts a file on it. Then deletes the oldest. */
  async writeClaim(client) {
    const name = `c${++this.serial}`;
    const source = this.counts.files % 2 ? [...this.claims.keys()].at(-1) : undefined;
    const dataSource = source && { kind: "PersistentVolumeClaim", name: source };
    let current = await this.ask(client, "POST", CLAIMS, claim(name, "1Gi", { storageClassName: "now", dataSource }));
    for (; current.status.phase !== "Bound"; await sleep(5))
      current = await this.ask(client, "GET", `${CLAIMS}/${name}`);
    const file = this.fileOn(current.spec.volumeName);
    if (source) expect(await readFile(file, "utf8")).toBe(source);
    await writeFile(file, name);
    this.claims.set(name, current.spec.volumeName);
    this.counts.files++;
    if (source) this.counts.clones++;
    if (this.claims.size <= CLAIMS_KEPT) return;
    const [oldest] = this.claims.keys();
    this.claims.delete(oldest);
    await this.ask(client, "DELETE", `${CLAIMS}/${oldest}`);
  }

  async watch(client, from) {
    const response = await client.open("GET", `${MAPS}?watch=1&resourceVersion=${from}`).catch(() => undefined);
    this.watchedTo = from;
    for await (const { type, object } of response ? client.eventsOf(response) : []) {
      expect(type).not.toBe("ERROR");
      expect(versionOf(object)).toBeGreaterThan(this.watchedTo);
      this.watchedTo = versionOf(object);
      this.counts.events++;
    }
  }

  /** Checks a cluster that has just started, and gives its revision. */
  async verify(client) {
    this.newestAtStart = Math.max(this.newest, this.watchedTo);
    const list = await this.ask(client, "GET", `${MAPS}?labelSelector=witnessed`);
    expect(versionOf(list)).toBeGreaterThanOrEqual(this.newestAtStart);
    const values = new Map(list.items.map(({ metadata, data }) => [metadata.name, data.value]));
    for (const [name, possible] of this.maps) {
      expect(possible, name).toContain(values.get(name));
      this.maps.set(name, [values.get(name)]);
    }
    for (const [name, volume] of this.claims) {
      const { spec, status } = await this.ask(client, "GET", `${CLAIMS}/${name}`);
      expect([spec.volumeName, status.phase]).toEqual([volume, "Bound"]);
      expect(await readFile(this.fileOn(volume), "utf8")).toBe(name);
    }
    return versionOf(list);
  }
}

async function untilCut(step) {
  try {
    for (;;) await step();
  } catch (error) {
    if (!(error instanceof Cut)) throw error;
  }
}

test(`${ROUNDS} rounds of kill -9 lose no write and no file`, { timeout: 60_000 + ROUNDS * 10_000 }, async () => {
  const folder = await scratchFolder();
  const witness = new Witness(folder);
  let startMs = 300;
  for (const [round, share] of fc.sample(fc.nat(100), { numRuns: ROUNDS, seed: 8, unbiased: true }).entries()) {
    if (round % 5 === 0) {
      // A crash can also come while the last one is being recovered from, or during the very first start.
      const starting = spawnUp(folder);
      await sleep(startMs * (0.5 + share / 200));
      await starting.kill();
    }
    const spawnedAtMs = Date.now();
    const up = spawnUp(folder);
    const client = await up.ready();
    startMs = Date.now() - spawnedAtMs;
    if (round === 0) await witness.ask(client, "POST", "/apis/storage.k8s.io/v1/storageclasses", storageClass("now"));
    const revision = await witness.verify(client);
    const writers = Array.from({ length: WRITERS }, (_, writer) => () => witness.writeMap(client, writer));
    const claimer = () => witness.writeClaim(client);
    // The clock starts at the first answer, so that a slow machine is not killed idle.
    const firstAnswer = (round % 10 < 2 ? claimer : writers[0])();
    await Promise.all([
      witness.watch(client, revision),
      ...writers.slice(1).map(untilCut),
      firstAnswer.then(() => Promise.all([untilCut(claimer), untilCut(writers[0]), sleep(share * 1.5).then(up.kill)])),
    ]);
    client.close();
    expect(await up.errors).toBe("");
  }

  const client = await spawnUp(folder).ready();
  await witness.verify(client);
  console.log(witness.counts);
  for (const [what, count] of Object.entries(witness.counts)) expect(count, what).toBeGreaterThan(0);
  expect((await readdir(folder)).filter((name) => name.endsWith(".draft"))).toEqual([]);
});
