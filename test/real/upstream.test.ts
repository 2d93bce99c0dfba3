import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Claims, Events, Pods, SnapshotContents, Snapshots, Volumes } from "../../src/kube/kinds.js";
import { snapshotClass } from "../support/moves.js";
import { clientFor } from "../support/processes.js";
import { eventually, fileThrough, site } from "../support/site.js";
import { cluster, LAB, sh } from "./lab.js";

const kubectl = clientFor("kubectl", join(LAB, "kubeconfig"));
beforeAll(() => sh("start-upstream"));

test.concurrent.each([
  ["rbd.csi.stowage", "Kubernetes' sidecars"],
  ["cephfs.csi.stowage", "Kubernetes' sidecars"],
  ["hostpath.csi.k8s.io", "stowage controllers"],
])("%s behind %s makes, grows, snapshots, restores, clones and deletes", async (provisioner) => {
  const name = provisioner.split(".")[0];
  const at = await site({ cluster, file: fileThrough(kubectl), stowage: undefined, name, provisioner });
  await snapshotClass(at, provisioner);
  // The hostpath driver is on one node, which the scheduler learns only from a volume.
  const pod = async (podName, claim) => {
    const { spec } = at.setSpec().template;
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: claim } }];
    const nodeSelector = { "kubernetes.io/hostname": "node-1" };
    await eventually(() => at.create(Pods, podName, { spec: { ...spec, volumes, nodeSelector } }));
  };
  await at.create(Claims, "data", { spec: at.claimSpec });
  await pod("first", "data");
  await at.write("first");
  await at.remove(Pods, "first");
  await at.gone(Pods, "first");

  const resources = { requests: { storage: "64Mi" } };
  await cluster.patch(Claims, `${name}/data`, { type: "merge", body: { spec: { resources } } });
  await eventually(async () => expect((await at.volumeOf("data")).spec.capacity.storage).toBe("64Mi"));
  await at.create(Snapshots, "night", { spec: { source: { persistentVolumeClaimName: "data" } } });
  await eventually(async () => expect((await at.get(Snapshots, "night")).status?.readyToUse).toBe(true));
  await pod("again", "data");
  await eventually(async () => expect((await at.get(Claims, "data")).status.capacity.storage).toBe("64Mi"));
  for (const [copy, dataSource] of Object.entries({
    restored: { apiGroup: "snapshot.storage.k8s.io", kind: Snapshots.kind, name: "night" },
    cloned: { kind: Claims.kind, name: "data" },
  })) {
    await at.create(Claims, copy, { spec: { ...at.claimSpec, resources, dataSource } });
    await pod(copy, copy);
  }
  for (const each of ["again", "restored", "cloned"]) await at.readBack(each);

  // Theirs signs its events with an identity of its own.
  const [made] = await cluster.list(Events, { namespace: name, fieldSelector: "reason=ProvisioningSucceeded" });
  expect(made.source.component.startsWith(`${provisioner}_`)).toBe(name !== "hostpath");
  await kubectl("delete", "namespace", name);
  await eventually(async () => {
    expect((await cluster.list(Volumes)).filter(({ spec }) => spec.csi.driver === provisioner)).toEqual([]);
    expect((await cluster.list(SnapshotContents)).filter(({ spec }) => spec.driver === provisioner)).toEqual([]);
  });
});
