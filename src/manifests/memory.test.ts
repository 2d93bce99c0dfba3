import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { run, scratchFolder } from "../../test/support/processes.js";

const OBJECT =
  '"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "a", "metadata": {"name": "a", "uid": "1"}';

test.for([
  ["JSON", `{${OBJECT}, "a": [${"{},".repeat(1_500_000)}{}]}`],
  ["YAML", `---\n{${OBJECT}, a: [${"{},".repeat(400_000)}]}`],
])("%s that would fill the heap is refused, and read with the heap that the message asks for", async (given) => {
  const [format, text] = given;
  const file = join(await scratchFolder(), "saved");
  await writeFile(file, text);
  const doctor = (NODE_OPTIONS) => run("stowage", ["doctor", "--from", file], { env: { NODE_OPTIONS } });
  const { status, stderr } = await doctor("--max-old-space-size=48");
  expect([status, stderr]).toEqual([1, expect.stringContaining(`${file}: it is too large to read as ${format}`)]);
  expect(await doctor(stderr.split("NODE_OPTIONS=")[1].trim())).toMatchObject({ status: 0, stderr: "" });
});
