import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { capture, capturePath } from "../support/captures.js";
import { run, scratchFolder } from "../support/processes.js";
import { card, expectAccessible, press, running, statuses, visit, visitUi } from "./visitor.js";

const mapOf = (file, route = "#/map", options = {}) => visitUi(["--from", file], route, options);

test("the map follows kubectl, a what-if changes nothing, and the page tells when the cluster stops", async () => {
  const { address, kubectl, stop } = await running(await scratchFolder(), "--memory");
  const page = await visit(`${address}#/map`);
  await page.getByText("No claims or volumes to show").waitFor();
  await kubectl("apply", "-f", "examples/notes.yaml");
  await kubectl("scale", "sts", "notes", "--replicas", "4");
  await expect.poll(() => statuses(page, "Pod")).toEqual(["Running", "Running", "Running", "Running"]);
  await kubectl("scale", "sts", "notes", "--replicas", "1");
  await expect.poll(() => statuses(page, "Disk")).toEqual(["Attached", "Not attached", "Not attached", "Not attached"]);
  expect(await statuses(page, "Pod")).toEqual(["Running"]);

  const stored = () => kubectl("get", "sts,pods,pvc,pv", "-o", "json");
  const before = await stored();
  await page.locator('[data-id^="PersistentVolumeClaim/"]').last().click();
  await page.getByRole("link", { name: "Delete it", exact: true }).click();
  await page.getByText("1 disk destroyed").waitFor();
  expect(await stored()).toBe(before);

  await page.goBack();
  expect(await stop("SIGINT")).toBe(0);
  await page.getByText("This is the last state that was seen").waitFor();
  await expectAccessible(page);
});

test("a what-if plays the chain of causes, and ends on each disk's fate", async () => {
  const page = await mapOf(capturePath("healthy-shop"));
  await card(page, "StatefulSet/shop/cache").click();
  await press(page, "Scale to");
  await page.getByText("1 disk destroyed (1Gi), 6 untouched").waitFor();
  const told: string[] = [];
  for (let step = 1; !told.includes("Each disk's fate"); step++) {
    await page.getByText(`Step ${step} of`).waitFor();
    told.push(await page.locator(".caption h2").innerText());
    await page.keyboard.press("ArrowRight");
  }
  expect(told.join("\n")).toMatch(
    /scales from 2 to 1.*owned by cache-1.*Pod cache-1 is gone.*data-cache-1 is gone.*Released.*destroyed/s,
  );
  expect(await statuses(page, "Disk")).toEqual(["Untouched", "Destroyed"]);
  await expectAccessible(page);
});

test("the keyboard, search and a link each lead to an object", async () => {
  const page = await mapOf(capturePath("healthy-shop"));
  await card(page, "StatefulSet/shop/cache").focus();
  const path = {
    ArrowRight: "Pod/shop/cache-0",
    ArrowDown: "Pod/shop/cache-1",
    End: "Pod/shop/storefront-d7ffd9bbd-qvq4g",
  };
  for (const [key, id] of Object.entries(path)) {
    await page.keyboard.press(key);
    await page.locator(`[data-id="${id}"]:focus`).waitFor();
  }
  await page.keyboard.press("Enter");
  await page.getByText("Lose node-3").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("wal-postgres");
  await page.getByText("2 claims · 2 disks").waitFor();
  await card(page, "PersistentVolumeClaim/shop/wal-postgres-1").click();
  await press(page, "YAML");

  const shared = await visit(page.url());
  await shared.getByText("name: wal-postgres-1").waitFor();
  expect(await statuses(shared, "PersistentVolumeClaim")).toHaveLength(2);
  await expectAccessible(shared);
  await shared.getByLabel("Search").fill("nothing of the sort");
  await shared.getByText("Nothing matches").waitFor();
});

test("a broken cluster shows the finding and the claim's place in its life, on a tablet too", async () => {
  const viewport = { width: 820, height: 1100 };
  const page = await mapOf(capturePath("terminating-held-by-running-pod"), "#/map?namespace=wiki", { viewport });
  await card(page, "PersistentVolumeClaim/wiki/pages").click();
  await page.getByRole("img", { name: "it is in Terminating" }).waitFor();
  expect(await page.locator(".note .pill").allTextContents()).toContain("critical");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(viewport.width);
  await expectAccessible(page);
  await page.getByRole("button", { name: /\d findings?/ }).click();
  await page.getByText("Doctor", { exact: true }).waitFor();
  await expectAccessible(page);
});

test("markup stays text, in the page and in an exported plan that plays with no server", async () => {
  const markup = "</script><img src=x onerror=alert(1)>";
  const items = capture("healthy-shop");
  for (const item of items) {
    if (item.kind === "Event") item.message = markup;
    if (item.kind === "PersistentVolumeClaim") item.metadata.annotations.note = markup;
    if (item.kind === "PersistentVolume") item.spec.csi.volumeHandle += markup;
  }
  const folder = await scratchFolder();
  const [file, report] = [join(folder, "cluster.json"), join(folder, "plan.html")];
  await writeFile(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  const page = await mapOf(file, "#/map?object=PersistentVolumeClaim/shop/pictures&tab=events");
  await page.locator(".note").getByText(markup).first().waitFor();
  await press(page, "YAML");
  await page.getByText(`note: ${markup}`).waitFor();
  expect(await page.locator("img").count()).toBe(0);

  const plan = await run("stowage", [
    "plan",
    "--from",
    file,
    "-o",
    "html",
    "--",
    "kubectl",
    "delete",
    "namespace",
    "shop",
  ]);
  expect(plan.status).toBe(2);
  await writeFile(report, plan.stdout);
  const exported = await visit(pathToFileURL(report).href, { offline: true });
  await exported.getByRole("heading", { name: "kubectl delete namespace shop" }).waitFor();
  expect(await statuses(exported, "Disk")).toEqual(Array(7).fill("Attached"));
  await exported.getByRole("button", { name: /^Steps/ }).click();
  await exported.getByRole("button", { name: "Each disk's fate" }).click();
  await expect
    .poll(async () => (await statuses(exported, "Disk")).sort())
    .toEqual([...Array(3).fill("Destroyed"), ...Array(4).fill("Released")]);
  expect(await exported.getByText(markup).count()).toBeGreaterThan(0);
  expect(await exported.locator("img").count()).toBe(0);
  await expectAccessible(exported);
});
