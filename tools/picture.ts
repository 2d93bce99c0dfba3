// `npm run picture`: takes the README's picture of the web page.
import { launchBrowser, stowageUi } from "./browser.js";

const browser = await launchBrowser();
const { address, stop } = await stowageUi("--from", "test/captures/healthy-shop.yaml");
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, colorScheme: "dark" });
  await page.goto(`${address}#/map?object=PersistentVolumeClaim/shop/data-cache-1`);
  await page.getByRole("heading", { name: "Life of a claim" }).waitFor();
  await page.screenshot({ path: "docs/map.png" });
} finally {
  stop();
  await browser.close();
}
