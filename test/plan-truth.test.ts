import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startCluster } from "../src/index.js";
import { checkPreview, trials } from "./support/preview-trials.js";
import { run, scratchFolder } from "./support/processes.js";

const PREVIEWS = join(import.meta.dirname, "previews");
const CAPTURES = join(import.meta.dirname, "captures");
const HARMLESS = [undefined, "orphaned", "changed"];

async function planFrom(file, command) {
  const { status, stdout, stderr } = await run("stowage", ["plan", "--from", file, "-o", "json", "--", ...command]);
  expect(stdout, stderr).not.toBe("");
  return { status, ...JSON.parse(stdout) };
}

test.concurrent.for(readdirSync(PREVIEWS).filter((name) => name !== "README.md"))(
  "%s gets the fates that Kubernetes gave",
  async (name, { expect }) => {
    const outcome = JSON.parse(readFileSync(join(PREVIEWS, name, "outcome.json"), "utf8"));
    const { status, volumes } = await planFrom(join(PREVIEWS, name, "cluster.json"), outcome.command);
    for (const { name, fate } of outcome.volumes) {
      expect(volumes.find((volume) => volume.name === name)?.fate).toBeOneOf(fate === "harmless" ? HARMLESS : [fate]);
    }
    expect(status).toBe(outcome.volumes.some(({ fate }) => fate === "destroyed" || fate === "doomed") ? 2 : 0);
  },
);

const postgres = (fate) =>
  Object.fromEntries(
    ["data-postgres-0", "data-postgres-1", "wal-postgres-0", "wal-postgres-1"].map((name) => [name, fate]),
  );

test.concurrent.for([
  ["scale sts cache --replicas 1", { "data-cache-1": "destroyed" }],
  ["delete sts postgres", postgres("orphaned")],
  [
    "delete namespace shop",
    { ...postgres("released"), pictures: "destroyed", "data-cache-0": "destroyed", "data-cache-1": "destroyed" },
  ],
])("in the healthy shop: %s", async ([command, fates], { expect }) => {
  const { volumes } = await planFrom(join(CAPTURES, "healthy-shop.yaml"), [
    "kubectl",
    "-n",
    "shop",
    ...command.split(" "),
  ]);
  expect(Object.fromEntries(volumes.map(({ claim, fate }) => [claim.replace("shop/", ""), fate]))).toEqual(fates);
});

test.concurrent.for(readdirSync(CAPTURES).filter((name) => name.endsWith(".yaml")))(
  "a write that bears on no disk reports nothing on %s",
  async (name, { expect }) => {
    const plan = await planFrom(join(CAPTURES, name), ["kubectl", "label", "node", "node-1", "looked=at"]);
    expect(plan).toMatchObject({ status: 0, volumes: [], snapshots: [], warnings: [], limits: [] });
    expect(plan.anyway.volumes.map(({ fate }) => fate)).toEqual(name.startsWith("terminating") ? ["doomed"] : []);
  },
);

test.concurrent.for(trials(Number(process.env.PREVIEWS ?? 12), Number(process.env.PREVIEWS_SEED ?? 5)))(
  "a preview of `$command` after `$prelude` comes true",
  { timeout: 400_000 },
  async (drawn, { onTestFinished }) => {
    const dir = await scratchFolder(onTestFinished);
    const cluster = await startCluster({ dir });
    const diskExists = (handle) => existsSync(join(dir, "disks/local.csi.stowage/volumes", handle));
    await checkPreview(drawn, { kubeconfig: cluster.kubeconfig, diskExists, quietMs: 300 }).finally(cluster.close);
  },
);
