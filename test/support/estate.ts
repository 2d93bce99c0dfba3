import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run, scratchFolder } from "./processes.js";

export const ESTATE_SCRIPT = join(import.meta.dirname, "../estate/estate.mjs");

/** The estate as a file, which goes when the test ends. */
export async function savedEstate() {
  const file = join(await scratchFolder(), "estate.json");
  await writeFile(file, (await run(process.execPath, [ESTATE_SCRIPT])).stdout);
  return file;
}
