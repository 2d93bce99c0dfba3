import { join } from "node:path";
import { expect, test } from "vitest";
import { Namespaces } from "../../src/kube/kinds.js";
import { deployed, expectMove, expectRestore, expectTidy, inPod, MOVES, newClass } from "../support/moves.js";
import { clientFor } from "../support/processes.js";
import { fileThrough, site } from "../support/site.js";
import { cluster, LAB } from "./lab.js";

process.env.XDG_STATE_HOME = join(LAB, "state");
const [kubectl, stowage] = ["kubectl", "stowage"].map((program) => clientFor(program, join(LAB, "kubeconfig")));
const RBD = "rbd.csi.stowage";

async function siteFor(name, onTestFinished, provisioner = "local.csi.stowage") {
  const parameters = provisioner === RBD ? undefined : { zonal: "false" };
  const at = await site({ cluster, file: fileThrough(kubectl), stowage, name, provisioner, parameters });
  const labels = { "pod-security.kubernetes.io/enforce": "baseline" };
  await cluster.patch(Namespaces, name, { type: "merge", body: { metadata: { labels } } });
  onTestFinished(() => kubectl("delete", "namespace", name, `${name}-new`, "--ignore-not-found", "--wait=false"));
  return at;
}

const move = (at, words) =>
  stowage("fix", ...words, ...(words.includes("--to") ? [] : ["--image", "rsync:local"]), "-n", at.name, "--yes");

test.concurrent.for(Object.keys(MOVES).map((title, index) => [title, index]))(
  "a move %s",
  async ([title, index], { onTestFinished }) => {
    const at = await siteFor(`move-${index}`, onTestFinished);
    const scene = await MOVES[title](at);
    onTestFinished(() => Promise.all(scene.records.map(({ stop }) => stop())));
    await expectMove(at, scene, await move(at, scene.words));
  },
);

test.concurrent.for(["Filesystem", "Block"])(
  "a move from the local driver to Ceph RBD: %s",
  async (volumeMode, { onTestFinished }) => {
    const at = await siteFor(`to-ceph-${volumeMode.toLowerCase()}`, onTestFinished);
    const { records } = await deployed(at, { volumeMode });
    onTestFinished(records.stop);
    const inDb = async (script) => volumeMode === "Block" || inPod(at, await at.running("db"), script);
    const look = () => inDb("cd /data; stat -c '%n %u:%g %a %Y %h' own hard; stat -c %N link");
    await inDb("cd /data; echo o >own; chown 1234:5678 own; chmod 4750 own; ln own hard; ln -s own link");
    const before = await look();
    const target = await newClass(at, "rbd", { provisioner: RBD });
    expect(await move(at, ["move", "pvc/data", "--class", target, "--size", "64Mi"])).toContain("another driver");
    await records.verify();
    expect(await look()).toBe(before);
    expect((await at.volumeOf("data")).spec.csi.driver).toBe(RBD);
    await expectTidy(at);
  },
);

test.concurrent("a move to a disk that fills up leaves the workload on its old one", async ({ onTestFinished }) => {
  const at = await siteFor("filling", onTestFinished);
  const { records, old } = await deployed(at);
  onTestFinished(records.stop);
  // Empty files take no room, but each takes one of the few inodes that a small ext4 has.
  await inPod(at, await at.running("db"), "cd /data; seq 9000 | xargs touch");
  const words = ["move", "pvc/data", "--class", await newClass(at, "rbd", { provisioner: RBD }), "--size", "16Mi"];
  await expect(move(at, words)).rejects.toThrow("No space left on device");
  await move(at, [...words, "--abandon"]);
  await records.verify();
  expect((await at.volumeOf("data")).metadata.name).toBe(old.metadata.name);
  await expectTidy(at);
});

test.concurrent("a set on Ceph RBD is restored from its snapshots", async ({ onTestFinished }) => {
  await expectRestore(await siteFor("restored", onTestFinished, RBD), RBD);
});
