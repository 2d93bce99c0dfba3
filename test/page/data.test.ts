import { expect, test } from "vitest";
import { capturePath } from "../support/captures.js";
import { savedEstate } from "../support/estate.js";
import { claim, storageClass } from "../support/objects.js";
import { scratchFolder } from "../support/processes.js";
import { besides, card, expectAccessible, running, shows, visit, visitUi } from "./visitor.js";

test("the first screen says what is in danger, and the trash gives its date and its undo", async () => {
  const { address, apply, kubectl, stowage } = await running(await scratchFolder(), "--memory", "--trash-for", "7d");
  const page = await visit(address, { permissions: ["clipboard-read", "clipboard-write"] });
  await shows(page, "No claim or volume holds data");
  await apply(storageClass("now"), ...["kept", "lost"].map((name) => claim(name, { storageClassName: "now" })));
  await shows(page, "2 of 2 pieces of data have no way back");
  await kubectl("delete", "pvc", "lost");
  await shows(page, "No: 1 of 2 pieces of data is in danger now");
  expect(await page.locator("tbody .pill").allTextContents()).toEqual(["In danger", "No way back"]);

  await page.getByRole("button", { name: "1 in the trash" }).click();
  const [{ until }] = JSON.parse(await stowage("trash", "list", "-o", "json")).items;
  await page.locator(".panel").getByText(`in the trash until ${until}`).waitFor();
  await page.getByRole("button", { name: "Copy the command that brings back default/lost" }).click();
  expect(await page.evaluate("navigator.clipboard.readText()")).toMatch(
    /^stowage undo pvc\/lost -n default --kubeconfig /,
  );
  await expectAccessible(page);
});

test("a file that does not say that it is whole gets no good news", async () => {
  const page = await visitUi(["--from", capturePath("pending-class-typo")], "");
  await shows(page, "Cannot tell");
  expect(await page.locator(".answer").getAttribute("data-tone")).toBe("unknown");
});

test("a chain starts at its application and its operator, and deleting either can be tried", async () => {
  const page = await visitUi(["--from", await savedEstate()], "#/data?namespace=orders");
  await page.getByRole("link", { name: "orders/orders-db-1" }).click();
  const [application, operator] = [
    "Application.argoproj.io/argocd/orders",
    "Cluster.postgresql.cnpg.io/orders/orders-db",
  ];
  expect(await besides(page, operator)).toEqual(["Cluster", "Running", "Bound", "Bound", "Attached"]);
  await card(page, application).click();
  await page.locator(".relations").getByText("Cluster orders-db").waitFor();
  await page.getByLabel("Is the data safe?").getByText("Way back for orders/orders-db-1").waitFor();
  await card(page, operator).click();
  await page.locator(".relations").getByText("deployed by").waitFor();
  await page.getByRole("link", { name: "Delete it", exact: true }).click();
  await page
    .locator(".verdict")
    .getByText(/disks destroyed/)
    .waitFor();
  await shows(page, "someone deletes Cluster orders-db");
});
