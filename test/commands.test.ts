import { once } from "node:events";
import { existsSync } from "node:fs";
import { readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { run, scratchFolder, stowageUp } from "./support/processes.js";

const EXAMPLE = join(import.meta.dirname, "../examples/notes.yaml");

async function listing(folder) {
  const names = await readdir(folder, { recursive: true });
  return names.sort();
}

async function refusalOf(...words) {
  const { status, stdout, stderr } = await run("stowage", words);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).not.toMatch(/^\s+at /m);
  return stderr;
}

test("a file, a stopped node and the clock all survive kill -9", async () => {
  const folder = await scratchFolder();
  const first = await stowageUp(folder, "--from", EXAMPLE);
  await first.kubectl("rollout", "status", "sts/notes");
  await first.kubectl("exec", "notes-0", "--", "sh", "-c", "echo kept > /notes/file");
  await first.stowage("node", "stop", "node-3");
  await first.stowage("clock", "advance", "2d");
  await first.stop("SIGKILL");

  const { kubectl, stowage, banner, stop } = await stowageUp(folder);
  expect(banner).toContain("node-3 (zone-b, stopped)");
  await kubectl("delete", "pod", "notes-0");
  await kubectl("wait", "pod/notes-0", "--for", "condition=Ready");
  expect(await kubectl("exec", "notes-0", "--", "cat", "/notes/file")).toBe("kept");
  expect(await readFile(join(await stowage("volume", "path", "data-notes-0"), "file"), "utf8")).toBe("kept\n");
  const bornAt = await kubectl("get", "pod/notes-0", "-o", "jsonpath={.metadata.creationTimestamp}");
  expect(Date.parse(bornAt) - Date.now()).toBeGreaterThan(47 * 3_600_000);
  for (const name of ["kubeconfig", "stowage.json", "store", "disks", "nodes"])
    expect((await stat(join(folder, name))).mode & 0o077, name).toBe(0);
  expect(await stop("SIGINT")).toBe(0);
});

test("a folder in use is refused, and left as it is", async () => {
  const folder = await scratchFolder();
  const { kubectl } = await stowageUp(folder);
  const before = await listing(folder);
  for (const flags of [[], ["--memory"]])
    expect(await refusalOf("up", "--dir", folder, ...flags)).toContain("already running");
  expect(await listing(folder)).toEqual(before);
  expect(await kubectl("get", "--raw", "/readyz")).toBe("ok");
});

test("a taken port or a bad file is refused before anything is made", async () => {
  const parent = await scratchFolder();
  const folder = join(parent, "cluster");
  const squatter = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  await once(squatter, "listening");
  expect(await refusalOf("up", "--dir", folder, "--port", String(squatter.address().port))).toContain("already in use");
  await writeFile(join(parent, "bad.yaml"), "kind: [");
  expect(await refusalOf("up", "--dir", folder, "--from", join(parent, "bad.yaml"))).toContain("bad.yaml");
  expect(await refusalOf("up", "--dir", folder, "--zones", "a b")).toContain("cannot name a zone");
  expect(existsSync(folder)).toBe(false);
});

test("a folder of a newer format, or one that has lost its store, is never opened", async () => {
  const newer = await scratchFolder();
  await writeFile(join(newer, "stowage.json"), '{"format": 2}');
  expect(await refusalOf("up", "--dir", newer)).toContain("newer Stowage");
  expect(await listing(newer)).toEqual(["stowage.json"]);

  const damaged = await scratchFolder();
  await run("stowage", ["run", "--dir", damaged, "--", "true"]);
  await rm(join(damaged, "store"), { recursive: true });
  expect(await refusalOf("up", "--dir", damaged)).toContain("missing or damaged");
});

test("run gives its command a cluster, takes its status, and leaves nothing", async () => {
  const script =
    'echo "$KUBECONFIG"; kubectl get nodes -o "jsonpath={.items[*].metadata.labels.topology\\.kubernetes\\.io/zone}"; exit 7';
  const { status, stdout } = await run("stowage", ["run", "--zones", "east,west,north", "--", "sh", "-c", script]);
  const [kubeconfig, zones] = stdout.split("\n");
  expect([status, zones, existsSync(join(kubeconfig, ".."))]).toEqual([7, "east west north", false]);
  expect((await run("stowage", ["run", "--", "no-such-program"])).status).toBe(127);
});

test("without bubblewrap, exec says so and points to the files", async () => {
  const script = `kubectl rollout status sts/notes >/dev/null; kubectl exec notes-0 -- true`;
  const cli = join(import.meta.dirname, "../dist/stowage.js");
  const words = [cli, "run", "--from", EXAMPLE, "--", "/usr/bin/env", `PATH=${process.env.PATH}`, "sh", "-c", script];
  expect((await run(process.execPath, words, { env: { PATH: "/nowhere" } })).stderr).toMatch(
    /needs bubblewrap.*stowage volume path/,
  );
});

test("a saved cluster comes up as it was, on empty disks", async () => {
  const { kubectl } = await stowageUp(
    await scratchFolder(),
    "--from",
    join(import.meta.dirname, "previews/scale-down/cluster.json"),
  );
  const namespace = await kubectl("get", "sts", "-A", "-o", "jsonpath={.items[0].metadata.namespace}");
  await kubectl("-n", namespace, "exec", "db-0", "--", "touch", "/data/file");
  await kubectl("-n", namespace, "scale", "sts/db", "--replicas", "4");
  await kubectl("-n", namespace, "rollout", "status", "sts/db");
  expect(await kubectl("-n", namespace, "exec", "db-0", "--", "ls", "/data")).toBe("file");
});

test("a fault holds a pod back until it is cleared", async () => {
  const { kubectl, stowage } = await stowageUp(await scratchFolder(), "--memory");
  await stowage("fault", "add", "NodeStageVolume", "--message", "bad superblock");
  await kubectl("apply", "-f", EXAMPLE);
  await expect.poll(() => kubectl("get", "events"), { timeout: 30_000 }).toMatch(/FailedMount.*bad superblock/);
  expect(await stowage("fault", "list")).toBe("NodeStageVolume fails with Internal");
  await stowage("fault", "clear");
  await kubectl("rollout", "status", "sts/notes");
  await expect(stowage("fault", "add", "Explode")).rejects.toThrow("choose one of CreateVolume");
  await expect(stowage("node", "stop", "node-9")).rejects.toThrow("the nodes are node-1, node-2, node-3");
  await expect(stowage("clock", "advance", "6")).rejects.toThrow("not a length of time");
});
