import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseManifests } from "../../src/manifests/read.js";

const FOLDER = join(import.meta.dirname, "../captures");
export const CAPTURES = readdirSync(FOLDER)
  .filter((name) => name.endsWith(".yaml"))
  .map((name) => name.replace(".yaml", ""));

export const capturePath = (name) => join(FOLDER, `${name}.yaml`);
export const capture = (name) => parseManifests(readFileSync(capturePath(name), "utf8"), name);
