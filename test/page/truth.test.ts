import { expect, test } from "vitest";
import { capture, capturePath } from "../support/captures.js";
import { claim, snapshot, snapshotClass, statefulSet, volume } from "../support/objects.js";
import { run, scratchFolder } from "../support/processes.js";
import { besides, card, running, saved, shows, statuses, visit, visitUi } from "./visitor.js";

const CLAIM = "PersistentVolumeClaim/default/data-db-0";
const policiesOf = (page) => page.locator('[data-id^="PersistentVolume/"] .policy').allTextContents();

test("a claim that its set makes again gets neither the old volume nor the old snapshot", async () => {
  const { address, kubectl, apply } = await running(await scratchFolder(), "--memory");
  await apply(statefulSet("db", 1), snapshotClass("plain"));
  await kubectl("rollout", "status", "sts/db");
  await apply(snapshot("monday", { persistentVolumeClaimName: "data-db-0" }, "plain"));
  const page = await visit(`${address}#/map?object=${CLAIM}`);
  await page.locator(".relations").getByText("has snapshot").waitFor();
  await shows(page, "Way back: snapshot default/monday");

  await kubectl("scale", "sts", "db", "--replicas", "0");
  const old = await kubectl("get", "pvc", "data-db-0", "-o", "jsonpath={.spec.volumeName}");
  await kubectl("patch", "pv", old, "-p", '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}');
  await kubectl("delete", "pvc", "data-db-0");
  await kubectl("scale", "sts", "db", "--replicas", "1");
  await expect.poll(() => statuses(page, "PersistentVolume")).toEqual(["Bound", "Released"]);
  await expect.poll(() => besides(page, CLAIM)).toEqual(["1/1 ready", "Running", "Bound", "Bound", "Attached"]);
  await card(page, "VolumeSnapshot/default/monday").getByText("of an earlier claim", { exact: true }).waitFor();
  await shows(page, "Way back: none; not snapshot default/monday: it is of an earlier claim");
  expect(await page.getByText("has snapshot").count()).toBe(0);

  await page.keyboard.press("Escape");
  for (const search of ["Retain", old, "monday"]) {
    await page.getByLabel("Search").fill(search);
    await expect.poll(() => policiesOf(page)).toEqual(search === "monday" ? ["Delete"] : ["Delete", "Retain"]);
    expect((await besides(page, CLAIM)).slice(-2)).toEqual(["Bound", "Attached"]);
  }
});

test("the count of claims follows one that is too large for the volume reserved for it", async () => {
  const { address, apply } = await running(await scratchFolder(), "--memory");
  await apply(volume("small", { claimRef: { namespace: "default", name: "big" } }));
  const page = await visit(`${address}#/map`);
  await shows(page, "0 claims · 1 disk");
  await apply(claim("big", { storageClassName: "" }, "5Gi"));
  await shows(page, "1 claim · 1 disk");
});

test.for(["node/node-1", "zone/zone-a"])("losing %s says what `plan --lose` says", async (place) => {
  const file = capturePath("healthy-shop");
  const page = await visitUi(["--from", file], "#/map?object=Node/node-1");
  await page.getByRole("link", { name: `Lose ${place.split("/")[1]}` }).click();
  const { outage, volumes } = JSON.parse(
    (await run("stowage", ["plan", "--from", file, "--lose", place, "-o", "json"])).stdout,
  );
  await page.locator(".verdict").waitFor();
  const told = await page.getByLabel("Outcome").innerText();
  const down = outage.pods.filter(({ state }) => state !== "moves");
  expect(down.length).toBeGreaterThan(0);
  for (const name of [...down.map(({ pod }) => pod), ...[...outage.outOfReach, ...volumes].map((each) => each.claim)])
    expect(told).toContain(name);
  expect(told).not.toContain("No disk changes");
  expect(await page.locator(".verdict").getAttribute("data-tone")).not.toBe("good");
  await page.setViewportSize({ width: 1440, height: 1800 });
  await page.goto(`${page.url()}&step=999`);
  const count = async (kind, status) => (await statuses(page, kind)).filter((each) => each === status).length;
  await expect.poll(() => count("Pod", "Down")).toBe(down.length);
  expect(await count("Disk", "Out of reach")).toBe(outage.outOfReach.length);
});

test("a node that returns in a what-if is said to be assumed to, and its taints to be lifted", async () => {
  const items = capture("healthy-shop");
  const named = (name) => items.find(({ metadata }) => metadata.name === name);
  const { nodeName } = named("cache-1").spec;
  const node = items.find(({ kind, metadata }) => kind === "Node" && metadata.name === nodeName);
  node.status.conditions.find(({ type }) => type === "Ready").status = "Unknown";
  node.spec.taints = [{ key: "node.kubernetes.io/unreachable", effect: "NoSchedule" }];
  const page = await visitUi(["--from", await saved(items)], "#/what-if?object=StatefulSet/shop/cache&do=scale&to=1");
  const told = [];
  for (let step = 1; !told.at(-1)?.includes("Each disk's fate"); step++) {
    await shows(page, `Step ${step} of`);
    told.push(await page.locator(".caption").innerText());
    await page.keyboard.press("ArrowRight");
  }
  const later = told.filter((caption) => caption.includes("· later")).join("\n");
  expect(later).toContain(`it is assumed that node ${nodeName} returns`);
  expect(later).toContain("is Ready again, so its taints are lifted");
  expect(later).not.toContain("tainted for its condition");
});
