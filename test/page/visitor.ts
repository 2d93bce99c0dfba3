import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchBrowser, stowageUi } from "../../tools/browser.js";
import { scratchFolder, stowageUp } from "../support/processes.js";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

/** Opens an address. The test fails if the page throws, breaks its own policy, or asks anything of another site. */
export async function visit(address: string, options: BrowserContextOptions = {}): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce", ...options });
  page.setDefaultTimeout(90_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security/i.test(message.text()) && faults.push(message.text()));
  page.on(
    "request",
    (request) => new URL(request.url()).origin === new URL(address).origin || faults.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(address);
  return page;
}

/** Opens a view of what `stowage ui` shows with these flags. */
export async function visitUi(flags: string[], route: string, options: BrowserContextOptions = {}): Promise<Page> {
  const { address, stop } = await stowageUi(...flags);
  onTestFinished(stop);
  return visit(address + route, options);
}

export async function saved(items: object[]): Promise<string> {
  const file = join(await scratchFolder(), "cluster.json");
  await writeFile(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  return file;
}

/** Starts `stowage up`, and gives its page's address and a way to apply objects besides. */
export async function running(folder: string, ...flags: string[]) {
  const cluster = await stowageUp(folder, ...flags);
  const apply = async (...items: object[]) => cluster.kubectl("apply", "-f", await saved(items));
  return { ...cluster, apply, address: /Web page +(\S+)/.exec(cluster.banner)?.[1] ?? "" };
}

export const shows = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
export const stateOf = (page: Page) => page.locator(".source .pill").textContent();
export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
export const card = (page: Page, id: string) => page.locator(`[data-id="${id}"]`);

/** The status that each card of a kind shows, from top to bottom. */
export function statuses(scope: Pick<Page, "locator">, kind: string): Promise<string[]> {
  return scope.locator(`[data-id^="${kind}/"] .status`).allTextContents();
}

/** The statuses along a card's row, from left to right. */
export function besides(scope: Pick<Page, "locator">, id: string): Promise<string[]> {
  return scope.locator(`[data-id="${id}"]`).evaluate((own) =>
    [...own.parentElement.querySelectorAll(".card")]
      .filter((other) => other.style.top === own.style.top)
      .sort((a, b) => a.offsetLeft - b.offsetLeft)
      .map((other) => other.querySelector(".status").textContent),
  );
}

export async function expectAccessible(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
    expect(
      violations.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`),
    ).toEqual([]);
  }
}
