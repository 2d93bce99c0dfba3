import { join } from "node:path";
import { expect, test } from "vitest";
import { savedEstate } from "../../support/estate.js";
import { resize, SCREENS, show, spills, WIDTHS } from "../screens.js";
import { expectAccessible, visitUi } from "../visitor.js";

/** PICTURES=folder keeps a picture of each, for a person to look at. */
const { PICTURES } = process.env;

test("every screen at every width, light and dark", { timeout: 1_200_000 }, async () => {
  const page = await visitUi(["--from", await savedEstate()], "");
  for (const [name, route] of Object.entries(SCREENS)) {
    await show(page, route);
    for (const width of WIDTHS) {
      await resize(page, width);
      for (const colorScheme of ["light", "dark"] as const) {
        await page.emulateMedia({ colorScheme });
        expect.soft(await spills(page), `${name} at ${width}, ${colorScheme}`).toEqual([]);
        if (PICTURES) await page.screenshot({ path: join(PICTURES, `${name}-${width}-${colorScheme}.png`) });
      }
      if (width === WIDTHS[0] || width === WIDTHS.at(-1))
        await expectAccessible(page).catch((error) => expect.soft(error.actual ?? error, `${name} at ${width}`).toEqual([]));
    }
  }
});
