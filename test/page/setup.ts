import { findBrowser } from "../../tools/browser.js";
import { CONTROL_PLANE, FIREFOX, KUBECTL, requirePrograms } from "../../tools/programs.js";

export default function setup() {
  requirePrograms([KUBECTL, ...(process.env.PAGE === "all" ? [FIREFOX, ...CONTROL_PLANE] : [])]);
  process.env.CHROMIUM = findBrowser();
}
