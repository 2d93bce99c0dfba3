import { join } from "node:path";
import { expect, test } from "vitest";
import {
  Claims,
  Deployments,
  Leases,
  Pods,
  SnapshotClasses,
  Snapshots,
  StorageClasses,
  Volumes,
} from "../../src/kube/kinds.js";
import { cluster, create, eventually, LAB, sh, signal } from "./lab.js";

const driver = "rbd.csi.stowage";
const fetchText = async (url: string) => (await fetch(url)).text();

async function boundClaim(name: string) {
  await eventually(() =>
    create(Claims, name, {
      spec: {
        storageClassName: "operations",
        accessModes: ["ReadWriteOnce"],
        resources: { requests: { storage: "16Mi" } },
      },
    }),
  );
  await eventually(async () => expect((await cluster.get(Claims, `default/${name}`))?.status?.phase).toBe("Bound"));
}

test("the controllers ride out a restart of the API server", async () => {
  await create(StorageClasses, "operations", { provisioner: driver });
  const pid = () => sh("cat", join(LAB, "pids/rbd-controllers"));
  const before = await pid();
  await signal("apiserver", "KILL");
  await boundClaim("after-restart");
  expect(await pid()).toBe(before);
});

test("a standby takes over from a leader that hangs, and hands back when it is told to stop", async () => {
  const holder = async () => (await cluster.get(Leases, `stowage/stowage-${driver}`))?.spec?.holderIdentity;
  const flags = `--csi-address $LAB/rbd.sock --kubeconfig $LAB/controller.kubeconfig --leader-election-identity standby --http-endpoint 127.0.0.1:8090`;
  await sh("bash", "-c", `source lib.sh; spawn standby stowage controllers ${flags}`);
  await eventually(async () => expect(await fetchText("http://127.0.0.1:8090/readyz")).toBe("standby\n"));
  await signal("rbd-controllers", "STOP");
  await boundClaim("after-failover").finally(() => signal("rbd-controllers", "CONT"));
  expect(await holder()).toBe("standby");
  expect(await fetchText("http://127.0.0.1:8090/readyz")).toBe("running\n");
  await signal("standby", "TERM");
  await eventually(async () => expect(await holder()).toBe("rbd-controllers"));
  expect(await sh("tail", "-n1", join(LAB, "log/standby.log"))).toContain('"msg":"stopped"');
});

test("removing the chart leaves the nodes' plugins, the volumes and the snapshots", async () => {
  await boundClaim("kept");
  await create(SnapshotClasses, "operations", { driver, deletionPolicy: "Delete" });
  await create(Snapshots, "kept", {
    spec: { volumeSnapshotClassName: "operations", source: { persistentVolumeClaimName: "kept" } },
  });
  await eventually(async () => expect((await cluster.get(Snapshots, "default/kept"))?.status?.readyToUse).toBe(true));

  // The plugin's pods are scheduled, though their image cannot be pulled here.
  const helm = (...args: string[]) => sh("helm", "--namespace=stowage", ...args);
  const upgrade = (...flags: string[]) =>
    helm(
      "upgrade",
      "stowage",
      join(LAB, "checkout/charts/stowage"),
      "--reuse-values",
      "--set=image.pullPolicy=Never",
      ...flags,
    );
  await upgrade();
  await sh("kubectl", "label", "node", "node-1", "no-such-label=true");
  const pods = async () =>
    (await cluster.list(Pods, { namespace: "stowage" })).map(({ metadata }) => [
      metadata.uid,
      metadata.deletionTimestamp,
    ]);
  await eventually(async () => expect(await pods()).toHaveLength(2));
  const before = { pods: await pods(), volumes: await cluster.list(Volumes) };

  await helm("uninstall", "stowage");
  await eventually(async () => expect(await cluster.list(Deployments, { namespace: "stowage" })).toEqual([]));
  expect({ pods: await pods(), volumes: await cluster.list(Volumes) }).toEqual(before);
  expect((await cluster.get(Snapshots, "default/kept"))?.metadata.deletionTimestamp).toBeUndefined();
  expect(await sh("kubectl", "--kubeconfig", join(LAB, "node-1-rbd.kubeconfig"), "get", "cephclients")).toContain(
    "node-1",
  );
});

test("the chart installs beside snapshot definitions that someone else manages", async () => {
  const name = "crd/volumesnapshots.snapshot.storage.k8s.io";
  const patch = '[{"op": "replace", "path": "/spec/versions/0/additionalPrinterColumns/0/name", "value": "Theirs"}]';
  await sh("kubectl", "patch", name, "--type=json", "--field-manager=someone-else", "-p", patch);
  await sh(
    "helm",
    "install",
    "stowage",
    join(LAB, "checkout/charts/stowage"),
    "-n",
    "stowage",
    "-f",
    join(LAB, "values.yaml"),
  );
  expect(await sh("kubectl", "get", name, "-o", "json")).toContain("Theirs");
});
