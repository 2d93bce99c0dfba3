import { existsSync, realpathSync } from "node:fs";
import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startCluster } from "../../src/index.js";
import { PROGRAMS_FOLDER } from "../../tools/programs.js";
import { clientFor, run, scratchFolder } from "../support/processes.js";

/* In the lab, the cluster is real Kubernetes. Outside it, it is the embedded one, which needs no root. */

const FATES = {
  "tf-scaled/data-db-0": undefined,
  "tf-scaled/data-db-1": "destroyed",
  "tf-scaled-and-kept/data-db-0": undefined,
  "tf-replaced/data-db-0": "destroyed",
  "tf-replaced-and-kept/data-db-0": undefined,
  "tf-restarted/data-db-0": undefined,
  "tf-dropped/data-db-0": "destroyed",
  "tf-new-claim/uploads": "destroyed",
  "tf-loose/reclassed": "destroyed",
  "tf-loose/released": "released",
  "tf-loose/labelled": undefined,
  "tf-loose/manifest-kept": undefined,
  "tf-loose/manifest-dropped": "destroyed",
  "tf-loose/manifest-renamed": "destroyed",
  "tf-loose/dropped-uploads": "destroyed",
  "tf-loose/annotated-uploads": undefined,
  "tf-loose/disabled-uploads": "destroyed",
  "tf-loose/renamed-uploads": "destroyed",
  "tf-loose/noted-uploads": undefined,
  "tf-loose/unknown-first": "unknown",
};

async function clusterIn(folder) {
  const { LAB, KUBECONFIG } = process.env;
  if (LAB) return { kubeconfig: KUBECONFIG, disks: join(LAB, "disks/volumes") };
  const { kubeconfig, close } = await startCluster({ dir: folder });
  onTestFinished(close);
  return { kubeconfig, disks: join(folder, "disks/local.csi.stowage/volumes") };
}

test("the preview of a plan equals what tofu apply then does to each disk", async () => {
  const cwd = await scratchFolder();
  const { kubeconfig, disks } = await clusterIn(join(cwd, "cluster"));
  await cp(join(import.meta.dirname, "terraform"), cwd, { recursive: true });
  await writeFile(join(cwd, "tofurc"), "");
  const program = realpathSync(join(PROGRAMS_FOLDER, "tofu"));
  const env = { KUBECONFIG: kubeconfig, KUBE_CONFIG_PATH: kubeconfig, TF_CLI_CONFIG_FILE: join(cwd, "tofurc") };
  const tofu = async (verb, ...words) => {
    const { status, stdout, stderr } = await run(program, [verb, "-no-color", ...words], { cwd, env });
    expect(status, stderr).toBe(0);
    return stdout;
  };
  const volumes = async () => JSON.parse(await clientFor("kubectl", kubeconfig)("get", "pv", "-o", "json")).items;
  const claimOf = ({ spec: { claimRef } }) => `${claimRef.namespace}/${claimRef.name}`;
  const eventually = (check) => vi.waitFor(check, { timeout: 300_000, interval: 2000 });

  await tofu("init", "-plugin-dir", join(program, "../../plugins"));
  await tofu("apply", "-auto-approve", "-parallelism=30", "-var=after=false");
  await eventually(async () => expect((await volumes()).map(claimOf).sort()).toEqual(Object.keys(FATES).sort()));
  const before = await volumes();
  await tofu("plan", "-var=after=true", "-out=plan");
  await writeFile(join(cwd, "plan.json"), await tofu("show", "-json", "plan"));
  const { status, stdout, stderr } = await run("stowage", ["plan", "--terraform", "plan.json", "-o", "json"], {
    cwd,
    env,
  });
  expect(status, stderr).toBe(2);
  expect(stdout + stderr).not.toContain("the-password");
  const report = JSON.parse(stdout);
  const said = (volume) => report.volumes.find(({ name }) => name === volume.metadata.name);
  expect(Object.fromEntries(before.map((volume) => [claimOf(volume), said(volume)?.fate])), stdout).toEqual(FATES);
  expect(report.doubts.map(({ why }) => why)).toEqual(["helm_release.unknown: claim is not known until apply"]);
  expect(report.command.exitCode, stderr).toBe(0);
  expect(report.volumes.filter(({ fate, causedBy }) => fate === "destroyed" && !causedBy)).toEqual([]);

  await tofu("apply", "-parallelism=30", "plan");
  await eventually(async () => {
    const now = await volumes();
    const fateOf = ({ metadata, spec }) => {
      if (!existsSync(join(disks, spec.csi.volumeHandle))) return "destroyed";
      const { phase } = now.find((each) => each.metadata.uid === metadata.uid)?.status ?? {};
      return phase === "Bound" ? undefined : (phase?.toLowerCase() ?? "leaked");
    };
    const real = Object.fromEntries(before.map((volume) => [claimOf(volume), fateOf(volume)]));
    // The doubt was well founded.
    expect(real).toEqual({ ...FATES, "tf-loose/unknown-first": "destroyed" });
  });
});
