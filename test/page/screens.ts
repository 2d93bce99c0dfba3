import type { Page } from "playwright-core";

/** Every screen, as a route on the estate. */
export const SCREENS = {
  data: "#/data",
  findings: "#/data?findings=open",
  trash: "#/data?trash=open",
  map: "#/map",
  claim: "#/map?object=PersistentVolumeClaim/orders/orders-db-1",
  yaml: "#/map?object=Cluster.postgresql.cnpg.io/orders/orders-db&tab=yaml",
  deletion: "#/what-if?object=Cluster.postgresql.cnpg.io/orders/orders-db&do=delete&step=999",
  zone: "#/what-if?object=Zone/eu-west-1a&do=lose&step=999",
  retention: "#/tours?step=1",
  "retention-end": "#/tours?step=4",
  reservation: "#/tours?tour=reservation&step=4",
  "first-consumer": "#/tours?tour=first-consumer&step=4",
  "dead-node": "#/tours?tour=dead-node&step=4",
  undo: "#/tours?tour=trash&step=4",
};
export const WIDTHS = [390, 768, 1024, 1366];

export async function show(page: Page, route: string): Promise<void> {
  await page.goto(page.url().replace(/(#.*)?$/, route));
  await painted(page);
  await page.waitForFunction(() => document.querySelector("main .toolbar") && !document.querySelector(".spinner"));
}

export function painted(page: Page): Promise<unknown> {
  return page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
}

export async function resize(page: Page, width: number): Promise<void> {
  await page.setViewportSize({ width, height: 768 });
  await painted(page);
}

/** Each text that can be seen outside the box that it belongs in, and each region that scrolls sideways unbidden. */
export function spills(page: Pick<Page, "evaluate">): Promise<string[]> {
  return page.evaluate(() => {
    const boxes =
      ".alert, .card, .button, .pill, .note, .answer, td, th, pre, .steps li, .panel, .masthead, .toolbar, .caption, body";
    const found = [document.documentElement, ...document.querySelectorAll(".tour, .data, .panel-body, main")]
      .filter((region) => region.scrollWidth > region.clientWidth)
      .map((region) => `${region.className || region.tagName} scrolls sideways`);
    const texts = document.createTreeWalker(document.getElementById("page"), NodeFilter.SHOW_TEXT);
    for (let text = texts.nextNode(); text; text = texts.nextNode()) {
      const box = text.parentElement.closest(boxes);
      const range = document.createRange();
      range.selectNode(text);
      let { left, right, top, bottom } = range.getBoundingClientRect();
      if (left === right || !text.parentElement.checkVisibility()) continue;
      for (let inner = text.parentElement; inner !== box; inner = inner.parentElement) {
        if (getComputedStyle(inner).overflowX === "visible") continue;
        const clip = inner.getBoundingClientRect();
        [left, right] = [Math.max(left, clip.left), Math.min(right, clip.right)];
        [top, bottom] = [Math.max(top, clip.top), Math.min(bottom, clip.bottom)];
      }
      const edge = box.getBoundingClientRect();
      const isOut = left < edge.left - 1 || right > edge.right + 1 || top < edge.top - 1 || bottom > edge.bottom + 1;
      if (isOut && left < right && top < bottom)
        found.push(`"${text.textContent}" leaves ${box.className || box.tagName}`);
    }
    return found;
  });
}
