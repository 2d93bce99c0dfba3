import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launchSaved } from "../../../bench/guarded-cluster.js";
import { ESTATE_SCRIPT } from "../../support/estate.js";
import { claim } from "../../support/objects.js";
import { clientFor, scratchFolder } from "../../support/processes.js";
import { recordStates, relayTo } from "../relay.js";
import { card, saved, shows, stateOf, visitUi } from "../visitor.js";

/* The estate in a kube-apiserver of its own, on loopback, with no controllers. */

let real: Awaited<ReturnType<typeof launchSaved>>;
beforeAll(async () => {
  real = await launchSaved([ESTATE_SCRIPT]);
}, 900_000);
afterAll(() => real?.stop());

const kubectl = (...words) => clientFor("kubectl", real.kubeconfig)(...words);
const isLive = (page) => expect.poll(() => stateOf(page), { timeout: 300_000 }).toBe("Live");

describe("against a real API server", { timeout: 900_000 }, () => {
  test("a lost node costs what `plan --lose` says", async () => {
    const node = await kubectl("get", "pod", "opensearch-0", "-n", "search", "-o", "jsonpath={.spec.nodeName}");
    const page = await visitUi(["--kubeconfig", real.kubeconfig], `#/map?object=Node/${node}`);
    await isLive(page);
    const answered = page.waitForResponse(/api\/what-if/, { timeout: 300_000 });
    await page.getByRole("link", { name: `Lose ${node}` }).click();
    const { preview } = await (await answered).json();
    const words = ["plan", "--kubeconfig", real.kubeconfig, "--lose", `node/${node}`, "-o", "json"];
    const planned = JSON.parse((await clientFor("stowage", real.kubeconfig).attempt(words)).stdout);
    expect(planned.outage.pods).toContainEqual(
      expect.objectContaining({ pod: "search/opensearch-0", state: "stays-down" }),
    );
    const gistOf = ({ volumes, doubts, untouched, outage }) => ({ volumes, doubts, untouched, outage });
    expect(gistOf(preview)).toEqual(gistOf(planned));
    await page
      .getByLabel("Outcome")
      .getByText(/pod search\/opensearch-0/)
      .waitFor();
  });

  test("a user confined to one namespace sees it, is told what is missing, and gets no good news", async () => {
    await kubectl("create", "serviceaccount", "reader", "-n", "search");
    await kubectl("create", "role", "reader", "-n", "search", "--verb=get,list,watch", "--resource=pods,pvc,sts");
    await kubectl("create", "rolebinding", "reader", "-n", "search", "--role=reader", "--serviceaccount=search:reader");
    const kubeconfig = join(await scratchFolder(), "kubeconfig");
    const token = await kubectl("create", "token", "reader", "-n", "search");
    const admin = await readFile(real.kubeconfig, "utf8");
    await writeFile(kubeconfig, admin.replace(/(token"?: *"?)[\w-]+/, `$1${token}`), { mode: 0o600 });
    await clientFor("kubectl", kubeconfig)("config", "set-context", "--current", "--namespace", "search");
    const page = await visitUi(["--kubeconfig", kubeconfig], "");
    await shows(page, /not read in full:.*persistentvolumes/);
    await page.locator('.answer[data-tone="unknown"]').waitFor();
    await expect.poll(() => stateOf(page)).toBe("Read every 10 s");
    const links = page.locator("tbody a");
    expect(new Set((await links.allTextContents()).map((name) => name.split("/")[0]))).toEqual(new Set(["search"]));
    await links.first().click();
    await page.getByRole("link", { name: "Delete it", exact: true }).click();
    await page.locator('.verdict[data-tone="unknown"]').waitFor();
  });

  test("the watches recover from silence and from a restart, and an operator's resource is watched too", async () => {
    const relay = await relayTo(real.kubeconfig);
    const page = await visitUi(["--kubeconfig", relay.kubeconfig], "#/map?namespace=orders");
    const create = async (name) => kubectl("create", "-n", "orders", "-f", await saved([claim(name)]));
    await shows(page, "3 claims");
    await isLive(page);
    relay.mute();
    await create("made-in-silence");
    await shows(page, "4 claims");
    await isLive(page);

    relay.isOpen = false;
    real = await real.restart();
    await shows(page, "The cluster does not answer");
    await create("made-meanwhile");
    const states = await recordStates(page);
    relay.isOpen = true;
    await isLive(page);
    expect((await states()).filter(({ state, tally }) => state === "Live" && !tally.startsWith("5 claims"))).toEqual(
      [],
    );

    await kubectl(
      "delete",
      "clusters.postgresql.cnpg.io",
      "orders-db",
      "-n",
      "orders",
      "--cascade=foreground",
      "--wait=false",
    );
    await card(page, "Cluster.postgresql.cnpg.io/orders/orders-db").getByText("Terminating").waitFor();
  });
});
