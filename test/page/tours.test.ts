import { afterAll, beforeAll, expect, test } from "vitest";
import { stowageUi } from "../../tools/browser.js";
import { capturePath } from "../support/captures.js";
import { besides, card, expectAccessible, press, statuses, visit } from "./visitor.js";

let ui: Awaited<ReturnType<typeof stowageUi>>;
beforeAll(async () => {
  ui = await stowageUi("--from", capturePath("healthy-shop"));
});
afterAll(() => ui?.stop());

/** Presses Next through a whole tour, and holds what is on the screen to one expectation for each step. */
async function stepThrough(page, read, expected) {
  for (const [index, state] of expected.entries()) {
    if (index > 0) await press(page, "Next step");
    await page.getByText(`Step ${index + 1} of ${expected.length}`).waitFor();
    await expect.poll(read, { message: `step ${index + 1}` }).toEqual(state);
  }
}

const CLAIM = "PersistentVolumeClaim";
const shown = (scope, ...kinds) => Promise.all(kinds.map(async (kind) => (await statuses(scope, kind)).join(", ")));

/** For each cell of the matrix: the running pods, Bound claims, Released volumes and destroyed disks. */
async function matrixOf(page) {
  const counted = { Pod: "Running", [CLAIM]: "Bound", PersistentVolume: "Released", Disk: "Destroyed" };
  const count = async (pane, [kind, status]) => (await statuses(pane, kind)).filter((each) => each === status).length;
  const panes = await page.locator(".pane").all();
  return Promise.all(
    panes.map(async (pane) => (await Promise.all(Object.entries(counted).map((pair) => count(pane, pair)))).join(" ")),
  );
}

test("claim retention, under each reclaim policy", async () => {
  const page = await visit(`${ui.address}#/tours`);
  const start = ["3 3 0 0", "3 3 0 0", "3 3 0 0", "3 3 0 0"];
  const deletedUnder = {
    Delete: ["0 3 0 0", "0 3 0 1", "0 0 0 3", "0 0 0 4"],
    Retain: ["0 3 0 0", "0 3 1 0", "0 0 3 0", "0 0 4 0"],
  };
  await expect
    .poll(() => page.locator(".pane h2").allTextContents())
    .toEqual([
      "whenScaled: Retain · whenDeleted: Retain",
      "whenScaled: Delete · whenDeleted: Retain",
      "whenScaled: Retain · whenDeleted: Delete",
      "whenScaled: Delete · whenDeleted: Delete",
    ]);
  const ownerships = (await page.locator(".pane").all()).map((pane) => pane.locator('[data-link="owner"]').count());
  expect(await Promise.all(ownerships)).toEqual([3, 3, 6, 6]);
  await expectAccessible(page);
  const told = [];
  const read = async () => {
    told.push(await page.locator(".narration").innerText());
    return matrixOf(page);
  };
  await stepThrough(page, read, [
    start,
    ["2 3 0 0", "2 2 0 1", "2 3 0 0", "2 2 0 1"],
    ["3 3 0 0", "3 3 0 1", "3 3 0 0", "3 3 0 1"],
    deletedUnder.Delete,
    deletedUnder.Retain,
  ]);
  const terms = [
    "persistentVolumeClaimRetentionPolicy:",
    "default to Retain",
    "owner reference",
    "garbage collector",
    "Claim protection",
  ];
  for (const term of terms) expect(told.join()).toContain(term);
  const remade = await besides(page.locator(".pane").nth(1), `${CLAIM}/demo/data-web-2`);
  expect(remade).toEqual(["Deleted", "Bound", "Bound", "Not attached"]);
  const marked = () => page.locator('.switch [aria-pressed="true"]').allTextContents();
  expect(await marked()).toEqual(["Retain"]);
  await page.getByRole("button", { name: "Choose a policy" }).click();
  await expect.poll(marked).toEqual(["Delete"]);
  await press(page, "Retain");
  await page.getByText("Again, with Delete volumes").waitFor();
  await page.keyboard.press("ArrowRight");
  await page.getByText("Step 2 of 5").waitFor();
  await page.keyboard.press("ArrowLeft");
  await stepThrough(page, () => matrixOf(page), [
    start,
    ["2 3 0 0", "2 2 1 0", "2 3 0 0", "2 2 1 0"],
    ["3 3 0 0", "3 3 1 0", "3 3 0 0", "3 3 1 0"],
    deletedUnder.Retain,
    deletedUnder.Delete,
  ]);
});

test("reserving a volume", async () => {
  const page = await visit(`${ui.address}#/tours?tour=reservation`);
  const claim = async (name) => (await card(page, `${CLAIM}/demo/${name}`).locator(".status").allTextContents()).join();
  const links = () =>
    page.locator('.board [data-link]:not([data-link="backing"])').evaluateAll((all) =>
      all
        .map((each) => each.dataset.link)
        .sort()
        .join(),
    );
  const read = async () => [
    await claim("restore"),
    await claim("scratch"),
    ...(await shown(page, "PersistentVolume")),
    await links(),
  ];
  await stepThrough(page, read, [
    ["Not created", "", "Available", "reservation"],
    ["Not created", "Pending", "Available", "reservation"],
    ["Bound", "Pending", "Bound", "binding"],
    ["Pending", "Bound", "Bound", "binding,request"],
  ]);
  await page.getByText("FailedBinding on claim restore").waitFor();
  await expectAccessible(page);
});

test("from claim to running pod", async () => {
  const page = await visit(`${ui.address}#/tours?tour=first-consumer`);
  await stepThrough(page, () => shown(page, "Pod", CLAIM, "PersistentVolume", "Disk"), [
    ["", "Pending", "", ""],
    ["Pending", "Pending", "", ""],
    ["Pending", "Bound", "Bound", "Not attached"],
    ["Pending", "Bound", "Bound", "Attached"],
    ["Running", "Bound", "Bound", "Attached"],
  ]);
});

test("a dead node", async () => {
  const page = await visit(`${ui.address}#/tours?tour=dead-node`);
  const attachedTo = async () => (await page.locator('[data-id^="Disk/"] .measure').allTextContents()).join();
  await page.getByText("Step 1 of 5").waitFor();
  const dead = await attachedTo();
  const spare = dead === "node-1" ? "node-2" : "node-1";
  const read = async () => [
    await card(page, `Node/${dead}`).locator(".status").textContent(),
    ...(await shown(page, "Pod")),
    await attachedTo(),
  ];
  await stepThrough(page, read, [
    ["Ready", "Running", dead],
    ["Unreachable", "Not ready", dead],
    ["Unreachable", "Terminating", dead],
    ["Unreachable", "Pending", ""],
    ["Unreachable", "Running", spare],
  ]);
  await expectAccessible(page);
});

test("a pruned claim comes back from the trash", async () => {
  const page = await visit(`${ui.address}#/tours?tour=trash`);
  await page.getByText("Step 1 of 5").waitFor();
  const first = await page.locator('[data-id^="PersistentVolume/"]').getAttribute("data-id");
  const volumes = async () => (await statuses(page, "PersistentVolume")).sort().join();
  const read = async () => [
    ...(await shown(page, CLAIM)),
    await volumes(),
    (await statuses(page, "Disk")).includes("Destroyed"),
    await card(page, first).locator(".status").allTextContents(),
  ];
  await stepThrough(page, read, [
    ["Bound", "Bound", false, ["Bound"]],
    ["Deleted", "Trashed", false, ["Trashed"]],
    ["Bound", "Bound,Trashed", false, ["Trashed"]],
    ["Bound", "Bound,Trashed", false, ["Bound"]],
    ["Deleted", "Deleted", true, []],
  ]);
});

test("a tour plays from a chosen step, holds still when paused, and stops at its end", async () => {
  const page = await visit(ui.address, { reducedMotion: "no-preference" });
  await page.clock.install();
  await page.getByRole("link", { name: "Tours" }).click();
  await page.getByRole("link", { name: "From claim to running pod" }).click();
  await page.getByText("A claim waits").first().waitFor();
  await page.clock.pauseAt(Date.now() + 3_600_000);
  await press(page, "Play from step 3");
  await page.getByText("Step 3 of 5").waitFor();
  await press(page, "Pause");
  await page.clock.runFor(60_000);
  expect(await shown(page, CLAIM)).toEqual(["Pending"]);
  await press(page, "Play");
  await expect.poll(() => page.clock.runFor(2000).then(() => shown(page, "Pod"))).toEqual(["Running"]);
  await page.clock.runFor(2000);
  await page.getByRole("button", { name: "Play", exact: true }).waitFor();
  await page.keyboard.press("ArrowLeft");
  await page.getByText("Step 4 of 5").waitFor();
});
