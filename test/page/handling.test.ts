import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { capture, capturePath } from "../support/captures.js";
import { savedEstate } from "../support/estate.js";
import { claim, withMetadata } from "../support/objects.js";
import { run, scratchFolder } from "../support/processes.js";
import { card, expectAccessible, press, running, saved, shows, statuses, visit, visitUi } from "./visitor.js";

const focused = (page) => page.evaluate("document.activeElement.textContent");

test("findings keep to the namespace, and each step of a repair is copied alone, from the keyboard", async () => {
  const items = ["orphaned-statefulset-claims", "pending-class-typo"].flatMap(capture);
  const unique = [...new Map(items.map((item) => [`${item.kind} ${item.metadata.name}`, item])).values()];
  const invoices = unique.find(
    ({ kind, metadata }) => kind === "PersistentVolumeClaim" && metadata.name === "invoices",
  );
  const annotations = { password: "hunter2" };
  const file = await saved([...unique, withMetadata(invoices, { namespace: "vault", uid: "vault", annotations })]);
  const page = await visitUi(["--from", file], "#/map?namespace=staging&findings=open", {
    permissions: ["clipboard-read", "clipboard-write"],
  });
  await page.getByRole("heading", { name: "2 findings" }).waitFor();
  await page.locator(".note a").first().click();
  await page.getByLabel("Is the data safe?").waitFor();
  expect(await page.getByLabel("Namespace", { exact: true }).inputValue()).toBe("staging");
  await page.getByText("Evidence and repair").focus();
  for (const key of ["Enter", "Tab", "Enter"]) await page.keyboard.press(key);
  await shows(page, "Copied");
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe("stowage fix prune pvc/data-kafka-0 -n staging");
  expect(await page.locator(".destroying pre").allTextContents()).toEqual([expect.stringMatching(/--destroy$/)]);
  await expectAccessible(page);

  const commandsFor = async (namespace) => {
    await page.goto(page.url().replace(/#.*/, `#/map?object=PersistentVolumeClaim/${namespace}/invoices`));
    await shows(page, `Claim ${namespace}/invoices is Pending`);
    return page.locator(".repair pre").allTextContents();
  };
  expect(await commandsFor("billing")).toEqual([expect.stringMatching(/kubectl create .*zonal-ssd.*EOF$/s)]);
  expect(await commandsFor("vault")).toEqual([`stowage doctor --from ${file} -n vault`]);
});

test("the inspector opens with whether the data is safe, takes the focus, and gives it back", async () => {
  const items = capture("terminating-held-by-running-pod").filter(({ kind }) => kind !== "VolumeAttachment");
  const { spec } = items.find(({ kind }) => kind === "PersistentVolume");
  Object.assign(spec, { csi: undefined, nfs: { server: "files", path: "/wiki" } });
  const page = await visitUi(["--from", await saved(items)], "#/map");
  const pages = card(page, "PersistentVolumeClaim/wiki/pages");
  await pages.press("Enter");
  await shows(page, "Claim wiki/pages is Terminating, and still Bound");
  expect(await focused(page)).toBe("pages");
  expect(await page.locator(".panel-body > *").first().innerText()).toMatch(
    /^In danger: claim wiki\/pages is Terminating/,
  );
  await page.keyboard.press("Escape");
  await pages.and(page.locator(":focus")).waitFor();
  expect(await statuses(page, "Disk")).toEqual(["Mounted"]);
  expect(await page.locator(".banner").count()).toBe(0);
});

test("search finds only what is shown, the theme outlasts a reload, and the fates open at their top", async () => {
  const page = await visitUi(["--from", capturePath("healthy-shop")], "#/map", {
    viewport: { width: 1024, height: 768 },
  });
  for (const word of ["disk", "local", "PersistentVolume"]) {
    await page.getByLabel("Search").fill("cache");
    await shows(page, "2 claims");
    await page.getByLabel("Search").fill(word);
    await shows(page, "Nothing matches");
  }
  await press(page, "Switch between light and dark");
  await page.goto(page.url().replace(/#.*/, "#/what-if?object=Namespace/shop&do=delete&step=999"));
  await page.reload();
  await page.getByRole("button", { name: /^Steps/ }).click();
  expect(await page.evaluate("document.documentElement.dataset.theme")).toBe("dark");
  const scrolled = () => page.locator(".panel-body").evaluate((body) => body.scrollTop);
  await expect.poll(scrolled).toBeGreaterThan(0);
  await press(page, "Fates");
  await shows(page, "someone deletes Namespace shop");
  expect(await scrolled()).toBe(0);
  expect((await page.locator(".board").boundingBox()).height).toBeGreaterThan(4 * 84);
});

test("live changes leave the selection where it is, under its namespace, and long names keep their ends", async () => {
  const { address, apply } = await running(await scratchFolder(), "--memory");
  const claims = (stem) => Array.from({ length: 15 }, (_, index) => claim(`${stem}-${index}`));
  const names = ["primary", "replica"].map((end) => `the-ledger-of-the-billing-department-in-the-east-${end}`);
  await apply(...claims("m"), ...names.map((name) => claim(name)), ...claims("z"));
  const page = await visit(`${address}#/map?object=PersistentVolumeClaim/default/${names[0]}`);
  const selected = page.locator('.card[aria-pressed="true"]');
  await shows(page, "32 claims");
  const place = await selected.boundingBox();
  await apply(...claims("a"));
  await shows(page, "47 claims");
  expect(await selected.boundingBox()).toEqual(place);
  const [board, heading] = await Promise.all([".board", ".namespace"].map((part) => page.locator(part).boundingBox()));
  expect(heading.y).toBeGreaterThan(board.y);
  const end = selected.locator(".end");
  expect(await end.textContent()).toContain("primary");
  const endBox = await end.boundingBox();
  expect(endBox.x + endBox.width).toBeLessThan(place.x + place.width);
});

test("a destroyed snapshot is red", async () => {
  const page = await visitUi(["--from", await savedEstate()], "#/map?search=snapshot");
  const id = await page.locator('[data-id^="VolumeSnapshot/"]').first().getAttribute("data-id");
  await page.goto(page.url().replace(/#.*/, `#/what-if?object=${id}&do=delete&step=999`));
  await page.locator(".verdict").getByText("1 snapshot destroyed").waitFor();
  await page.locator(`[data-id="${id}"][data-status="Destroyed"][data-tone="bad"]`).waitFor();
});

test("the exported file of a failed command holds its error", async () => {
  const command = ["kubectl", "delete", "pvc", "absent", "-n", "shop"];
  const plan = await run("stowage", ["plan", "--from", capturePath("healthy-shop"), "-o", "html", "--", ...command]);
  const report = join(await scratchFolder(), "plan.html");
  await writeFile(report, plan.stdout);
  await shows(await visit(pathToFileURL(report).href), 'persistentvolumeclaims "absent" not found');
});
