import { findBrowser } from "../../tools/browser.js";
import { KUBECTL, requirePrograms } from "../../tools/programs.js";

export default function setup() {
  requirePrograms([KUBECTL]);
  process.env.CHROMIUM = findBrowser();
}
