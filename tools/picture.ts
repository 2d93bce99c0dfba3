// `npm run picture`: takes the README's picture of the web page.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchBrowser, stowageUi } from "./browser.js";

const folder = mkdtempSync(join(tmpdir(), "stowage-picture-"));
const file = join(folder, "estate.json");
writeFileSync(file, execFileSync(process.execPath, ["test/estate/estate.mjs"], { maxBuffer: 2 ** 26 }));
const browser = await launchBrowser();
const { address, stop } = await stowageUi("--from", file);
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, colorScheme: "dark" });
  await page.goto(`${address}#/map?object=PersistentVolumeClaim/search/data-opensearch-1`);
  await page.getByRole("heading", { name: "Life of a claim" }).waitFor();
  await page.screenshot({ path: "docs/map.png" });
} finally {
  stop();
  await browser.close();
  rmSync(folder, { recursive: true });
}
