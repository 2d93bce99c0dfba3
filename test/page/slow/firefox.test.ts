import axe from "axe-core";
import { expect, onTestFinished, test } from "vitest";
import { launchFirefox } from "../../../tools/browser.js";
import { scratchFolder } from "../../support/processes.js";
import { resize, spills, WIDTHS } from "../screens.js";
import { card, press, running, shows, stateOf, statuses } from "../visitor.js";

test("the main paths in Firefox", { timeout: 600_000 }, async () => {
  const { address, kubectl, stop } = await running(await scratchFolder(), "--memory", "--from", "examples/notes.yaml");
  const browser = await launchFirefox();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  page.setDefaultTimeout(120_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  const expectSound = async () => {
    for (const width of WIDTHS) {
      await resize(page, width);
      expect(await spills(page), `${page.url().split("#")[1]} at ${width}`).toEqual([]);
    }
    await page.evaluate(`${axe.source}; undefined`);
    expect(await page.evaluate("axe.run().then(({ violations }) => violations.map(({ id }) => id))")).toEqual([]);
  };

  await page.goto(address);
  await shows(page, "2 of 2 pieces of data have no way back");
  await expectSound();
  await page.getByRole("link", { name: "default/data-notes-1" }).click();
  await shows(page, "Not in danger now");
  await kubectl("scale", "sts", "notes", "--replicas", "1");
  await expect.poll(() => statuses(page, "Disk")).toEqual(["Attached", "Not attached"]);
  await expectSound();
  await page.keyboard.press("Escape");
  await card(page, "PersistentVolumeClaim/default/data-notes-1").and(page.locator(":focus")).waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "Delete it", exact: true }).click();
  await shows(page, "1 disk destroyed");
  await expect.poll(() => statuses(page, "Disk"), { timeout: 120_000 }).toContain("Destroyed");
  await page.getByRole("link", { name: "Tours" }).click();
  await press(page, "Next step");
  await shows(page, "Step 2 of 5");
  await stop("SIGINT");
  await expect.poll(() => stateOf(page)).toBe("Disconnected");
  expect(faults).toEqual([]);
});
