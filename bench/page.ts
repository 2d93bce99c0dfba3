// `npx tsx bench/page.ts`, after a build: how the web page bears 10,000 claims.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchBrowser, stowageUi } from "../tools/browser.js";
import { largeCluster } from "./doctor.js";
import { median } from "./report.js";

/** Runs in the page: scrolls 40 pixels in each of 600 frames, and gives the time between them. */
const SCROLL = `(async () => {
  const board = document.querySelector(".board"), gaps = [];
  board.scrollTop = board.scrollHeight / 2;
  for (let last = await new Promise(requestAnimationFrame); gaps.length < 600; ) {
    board.scrollTop += 40;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
})()`;

async function timed(name: string, work: () => Promise<unknown>): Promise<void> {
  const startMs = performance.now();
  await work();
  console.log(`${name}: ${Math.round(performance.now() - startMs)} ms`);
}

const folder = mkdtempSync(join(tmpdir(), "stowage-bench-"));
writeFileSync(join(folder, "cluster.json"), JSON.stringify(largeCluster()));
const browser = await launchBrowser();
const { address, stop } = await stowageUi("--from", join(folder, "cluster.json"));
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const shows = (text: string) => page.getByText(text).first().waitFor({ timeout: 300_000 });
  await timed("First map", () => page.goto(address).then(() => shows("10,000 claims")));
  const gaps = (await page.evaluate<number[]>(SCROLL)).sort((a, b) => a - b);
  const [middle, slow] = [median(gaps), gaps[Math.floor(gaps.length * 0.95)]].map((ms) => ms?.toFixed(1));
  console.log(`Frame while scrolling: median ${middle} ms, 95th percentile ${slow} ms`);
  console.log(`Cards in the document: ${await page.locator(".card").count()}`);
  await timed("Search", () =>
    page
      .getByLabel("Search")
      .fill("shop-777/")
      .then(() => shows("7 claims")),
  );
  await timed("Selection", () =>
    page
      .locator('[data-id="StatefulSet/shop-777/cache"]')
      .click()
      .then(() => shows("Delete it")),
  );
  await timed("What if", () =>
    page
      .getByText("Delete it", { exact: true })
      .click()
      .then(() => shows("2 disks destroyed")),
  );
} finally {
  stop();
  await browser.close();
  rmSync(folder, { recursive: true });
}
