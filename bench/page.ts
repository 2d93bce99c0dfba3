// `npx tsx bench/page.ts`, after a build: how the web page bears 300 claims, and 30,000. It needs Linux.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchBrowser, stowageUi } from "../tools/browser.js";
import { largeCluster } from "./doctor.js";
import { median } from "./report.js";

/** Runs in the page: scrolls 40 pixels in each of 300 frames, and gives the time between them. */
const SCROLL = `(async () => {
  const board = document.querySelector(".board"), gaps = [];
  board.scrollTop = board.scrollHeight / 2;
  for (let last = await new Promise(requestAnimationFrame); gaps.length < 300; ) {
    board.scrollTop += 40;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
})()`;

const WHAT_IFS = 5;
const TICK_MS = 10;

/** The time that a process has spent on a core, which a busy machine changes far less than the clock's. */
function coreMsOf(pid: number | undefined): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);
  return ((user ?? 0) + (system ?? 0)) * TICK_MS;
}

async function measure(claims: number, file: string): Promise<void> {
  writeFileSync(file, JSON.stringify(largeCluster(claims)));
  const { address, pid, stop } = await stowageUi("--from", file);
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce" });
  page.setDefaultTimeout(600_000);
  const shows = (text: string) => page.getByText(text).first().waitFor();
  const timed = async (work: () => Promise<unknown>, text: string): Promise<[clockMs: number, coreMs: number]> => {
    const [startMs, coreMs] = [performance.now(), coreMsOf(pid)];
    await work();
    await shows(text);
    return [Math.round(performance.now() - startMs), coreMsOf(pid) - coreMs];
  };
  const tell = (name: string, [clockMs, coreMs]: number[]): void =>
    console.log(`${claims} claims: ${name}: ${clockMs} ms, of which the server worked ${coreMs} ms`);
  const click = (text: string) => () => page.getByText(text, { exact: true }).click();
  try {
    tell("first screen", await timed(() => page.goto(address), "pieces of data"));
    tell("first map", await timed(click("Map"), `${claims.toLocaleString("en")} claims`));
    const gaps = (await page.evaluate<number[]>(SCROLL)).sort((a, b) => a - b);
    const [middle, slow] = [median(gaps), gaps[Math.floor(gaps.length * 0.95)]].map((ms) => ms?.toFixed(1));
    console.log(`${claims} claims: frame while scrolling: median ${middle} ms, 95th percentile ${slow} ms`);
    tell("search", await timed(() => page.getByLabel("Search").fill("shop-17/"), "7 claims"));
    tell("selection", await timed(() => page.locator('[data-id="StatefulSet/shop-17/cache"]').click(), "Delete it"));
    const rounds: number[][] = [];
    for (let round = 0; round < WHAT_IFS; round++) {
      rounds.push(await timed(click("Delete it"), "2 disks destroyed"));
      await page.goBack();
      await shows("Delete it");
    }
    tell("first what-if", rounds[0] ?? []);
    tell(
      "median what-if",
      [0, 1].map((column) => median(rounds.map((round) => round[column] ?? 0))),
    );
  } finally {
    stop();
    await page.close();
  }
}

const folder = mkdtempSync(join(tmpdir(), "stowage-bench-"));
const browser = await launchBrowser();
try {
  for (const claims of [300, 30_000]) await measure(claims, join(folder, "cluster.json"));
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
