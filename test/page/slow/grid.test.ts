import { join } from "node:path";
import { expect, test } from "vitest";
import { savedEstate } from "../../support/estate.js";
import { resize, SCREENS, show, spills, WIDTHS } from "../screens.js";
import { expectAccessible, visitUi } from "../visitor.js";

/** PICTURES=folder keeps a picture of each, for a person to look at. */
const { PICTURES } = process.env;

test("every screen at every width, light and dark", { timeout: 1_200_000 }, async () => {
  const page = await visitUi(["--from", await savedEstate()], "");
  for (const [index, [name, route]] of Object.entries(SCREENS).entries()) {
    await show(page, route);
    for (const width of WIDTHS) {
      await resize(page, width);
      for (const colorScheme of ["light", "dark"] as const) {
        await page.emulateMedia({ colorScheme });
        expect.soft(await spills(page), `${name} at ${width}, ${colorScheme}`).toEqual([]);
        if (PICTURES) await page.screenshot({ path: join(PICTURES, `${name}-${width}-${colorScheme}.png`) });
      }
      // Axe is slow, so the screens take turns at the widths.
      if (width === WIDTHS[index % WIDTHS.length])
        await expectAccessible(page).catch((error) =>
          expect.soft(error.actual ?? error, `${name} at ${width}`).toEqual([]),
        );
    }
  }
});
