import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { run, scratchFolder } from "../../test/support/processes.js";
import { startCluster } from "./start-cluster.js";

test.for([false, true])("somebody else's kubeconfig is not replaced (memory: %s)", async (memory) => {
  const dir = await scratchFolder();
  const text = "clusters:\n- name: work\n  cluster:\n    server: https://work.invalid\n";
  await writeFile(join(dir, "kubeconfig"), text);
  await expect(startCluster({ dir, memory })).rejects.toThrow("kubeconfig is not Stowage's");
  expect([await readdir(dir), await readFile(join(dir, "kubeconfig"), "utf8")]).toEqual([["kubeconfig"], text]);
});

test("the kubeconfig of an earlier cluster in memory is replaced, even after kubectl has edited it", async () => {
  const dir = await scratchFolder();
  const edit = ["kubectl", "config", "set-context", "--current", "--namespace", "shop"];
  expect(await run("stowage", ["run", "--memory", "--dir", dir, "--", ...edit])).toMatchObject({ status: 0 });
  const cluster = await startCluster({ dir, memory: true });
  await cluster.close();
  expect(await readFile(cluster.kubeconfig, "utf8")).toContain(cluster.server);
});
