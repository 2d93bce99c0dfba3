import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { connectDriver } from "../../../src/csi/client.js";
import { CephClients } from "../../../src/kube/fence.js";
import { Events, Nodes, Volumes } from "../../../src/kube/kinds.js";
import {
  blocked,
  type CephKind,
  channelTo,
  clientKeys,
  cluster,
  create,
  eventually,
  fenceOn,
  json,
  LAB,
  NOT_BLOCKED,
  nameInCeph,
  setKey,
  signal,
  TAINT,
} from "../lab.js";

/* Each case calls the real driver, on real Ceph and a real API server. Its node is only a Node object, so that it can be put in any state at once. */

const capability = { accessType: "mount", accessMode: "SINGLE_NODE_WRITER" } as const;
export const FIVE_YEARS = expect.closeTo(157_784_760, -3);
let cases = 0;

export async function secretsOf(user: string) {
  return { userID: user, userKey: (await json("ceph", "auth", "get-key", `client.${user}`)).key };
}

interface Setting {
  key?: boolean;
  published?: boolean;
  inUse?: boolean;
  ready?: boolean;
  tainted?: boolean;
  secret?: object;
}

/** A volume that was staged on a node of its own, during the boot "first". */
export async function staged(
  kind: CephKind,
  { key = true, published = true, inUse = true, ready = false, tainted = true, secret }: Setting = {},
) {
  const node = `case-${++cases}`;
  const address = `10.98.0.${100 + cases}`;
  const channel = channelTo(kind);
  const driver = await connectDriver(channel);
  const { volumeId } = await driver.createVolume({
    name: node,
    requiredBytes: 1n,
    capabilities: [capability],
    parameters: {},
  });
  const image = nameInCeph(volumeId);
  if (key)
    await Promise.all([
      setKey(kind, image, `clientAddress/${node}`, address),
      setKey(kind, image, `bootID/${node}`, "first"),
    ]);
  await create(Volumes, node, {
    spec: {
      capacity: { storage: "1Mi" },
      accessModes: ["ReadWriteOnce"],
      storageClassName: node,
      csi: { driver: driver.name, volumeHandle: volumeId, controllerPublishSecretRef: secret },
    },
  });

  const publish = (name: string, bootID: string) => {
    const spec = { driver: driver.name, node: name, bootID, addresses: { main: address } };
    const body = { apiVersion: CephClients.apiVersion, kind: CephClients.kind, metadata: { name }, spec };
    return cluster.patch(CephClients, name, { type: "apply", body });
  };
  const register = (name: string, bootID: string, taints: object[] = []) =>
    create(Nodes, name, {
      spec: { taints, unschedulable: true },
      status: {
        nodeInfo: { bootID },
        conditions: [{ type: "Ready", status: ready ? "True" : "Unknown" }],
        volumesInUse: inUse ? [`kubernetes.io/csi/${driver.name}^${volumeId}`] : [],
      },
    });
  if (published) await publish(node, "first");
  await register(node, "first", tainted ? [{ key: TAINT, effect: "NoExecute" }] : []);

  return {
    node,
    address,
    image,
    volumeId,
    channel,
    publish,
    register,
    attach: (secrets: Record<string, string>) =>
      driver.controllerPublishVolume({ volumeId, nodeId: node, capability, readonly: false, secrets }),
    async attachToAnother() {
      await create(Nodes, `${node}-rival`, { spec: { unschedulable: true } });
      return driver.controllerPublishVolume({ volumeId, nodeId: `${node}-rival`, capability, readonly: false });
    },
    detach: (secrets?: Record<string, string>) => driver.controllerUnpublishVolume({ volumeId, nodeId: node, secrets }),
    hasKey: async () => Object.keys(await clientKeys(kind, image)).some((name) => /clientaddress/i.test(name)),
    async reboot() {
      await cluster.patch(
        Nodes,
        node,
        { type: "merge", body: { status: { nodeInfo: { bootID: "second" } } } },
        { subresource: "status" },
      );
      await publish(node, "second");
    },
    lifted: () => eventually(async () => expect(await fenceOn(node)).toBeUndefined()),
  };
}

export function withoutDefaultSecrets() {
  const path = join(LAB, "config.json");
  const config = readFileSync(path, "utf8");
  onTestFinished(() => writeFileSync(path, config));
  writeFileSync(path, config.replaceAll("SecretRef", "Unused"));
}

export async function pauseControllers() {
  await signal("rbd-controllers", "STOP");
  onTestFinished(async () => void (await signal("rbd-controllers", "CONT")));
}

type Staged = Awaited<ReturnType<typeof staged>>;

export async function expectRefusal(volume: Staged, why: RegExp, secrets?: Record<string, string>) {
  await expect(volume.detach(secrets)).rejects.toThrow(why);
  expect(await blocked(volume.address)).toEqual(NOT_BLOCKED);
  await eventually(async () => {
    const events = await cluster.list(Events, {
      fieldSelector: `involvedObject.name=${volume.node},reason=DetachRefused`,
    });
    expect(events.map(({ message }) => message).join()).toMatch(why);
  }, 20);
}
