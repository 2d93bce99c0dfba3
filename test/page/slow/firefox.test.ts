import axe from "axe-core";
import { expect, test } from "vitest";
import { scratchFolder, stowageUp } from "../../support/processes.js";
import { painted, spills, WIDTHS } from "../screens.js";
import { openFirefox } from "./firefox.js";

const [ENTER, ESCAPE, RIGHT] = ["\uE006", "\uE00C", "\uE014"];

test("the main paths in Firefox", { timeout: 900_000 }, async () => {
  const [{ banner, kubectl, stop }, tab] = await Promise.all([
    stowageUp(await scratchFolder(), "--memory", "--from", "examples/notes.yaml"),
    openFirefox(),
  ]);
  const shows = (text) =>
    expect
      .poll(() => tab.evaluate(() => document.getElementById("page").textContent), { timeout: 240_000, interval: 500 })
      .toContain(text);
  const follow = async (name) => {
    await tab.evaluate((text) => [...document.links].find((link) => link.textContent === text).focus(), name);
    await tab.press(ENTER);
  };
  const expectSound = async () => {
    for (const width of WIDTHS) {
      await tab.resize(width);
      await painted(tab);
      expect.soft(await spills(tab), `at ${width}`).toEqual([]);
    }
    expect.soft(await tab.evaluate(async () => (await window.axe.run()).violations.map(({ id }) => id))).toEqual([]);
  };

  await tab.goto(/Web page +(\S+)/.exec(banner)[1]);
  await tab.script(`${axe.source}; undefined`);
  await shows("2 of 2 pieces of data have no way back");
  await expectSound();
  await follow("default/data-notes-1");
  await shows("Not in danger now");
  await kubectl("scale", "sts", "notes", "--replicas", "1");
  await shows("Not attached");
  await expectSound();
  await tab.press(ESCAPE);
  expect(await tab.evaluate(() => document.activeElement.dataset.id)).toBe(
    "PersistentVolumeClaim/default/data-notes-1",
  );
  await tab.press(ENTER);
  await shows("Delete it");
  await follow("Delete it");
  await shows("1 disk destroyed");
  await tab.evaluate(() => location.assign("#/tours?tour=dead-node"));
  await shows("The machine under db-0 dies");
  await tab.press(RIGHT);
  await shows("Step 2 of 5");
  await stop("SIGINT");
  await shows("Disconnected");
  expect(tab.faults).toEqual([]);
});
