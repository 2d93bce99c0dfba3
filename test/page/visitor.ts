import axe from "axe-core";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchBrowser } from "../../tools/browser.js";

let browser: Browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

/** Opens an address. The test fails if the page throws, breaks its own policy, or asks anything of another site. */
export async function visit(address: string, options: BrowserContextOptions = {}): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce", ...options });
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

export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
export const card = (page: Page, id: string) => page.locator(`[data-id="${id}"]`);

/** The status that each card of a kind shows, from top to bottom. */
export function statuses(scope: Pick<Page, "locator">, kind: string): Promise<string[]> {
  return scope.locator(`[data-id^="${kind}/"] .status`).allTextContents();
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
