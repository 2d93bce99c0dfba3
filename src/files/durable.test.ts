import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/processes.js";
import { replaceFile } from "./durable.js";

test("of several writers that replace one file at once, each succeeds and one text stays whole", async () => {
  const folder = await scratchFolder();
  const texts = Array.from({ length: 10 }, (_, digit) => String(digit).repeat(1000 - digit));
  await Promise.all(texts.map((text) => replaceFile(join(folder, "record"), text)));
  expect(texts).toContain(await readFile(join(folder, "record"), "utf8"));
  expect(await readdir(folder)).toEqual(["record"]);
});
