import { expect, test } from "vitest";
import { savedEstate } from "../support/estate.js";
import { resize, SCREENS, show, spills, WIDTHS } from "./screens.js";
import { press, shows, visitUi } from "./visitor.js";

test("no text spills on the main screens, and the retention tour fits a laptop's", async () => {
  const page = await visitUi(["--from", await savedEstate()], "");
  for (const name of ["data", "claim", "dead-node", "retention"]) {
    await show(page, SCREENS[name]);
    for (const width of WIDTHS) {
      await resize(page, width);
      expect(await spills(page), `${name} at ${width}`).toEqual([]);
    }
  }
  for (let step = 1; step <= 5; step++) {
    await shows(page, `Step ${step} of 5`);
    const { y, height } = await page.locator(".pane").last().boundingBox();
    expect(y + height, `step ${step}`).toBeLessThanOrEqual(768);
    if (step < 5) await press(page, "Next step");
  }
});
