import assert from "node:assert/strict";
import { Claims, type Kind, Volumes } from "../src/kube/kinds.js";
import { keyOf, referenceTo } from "../src/kube/metadata.js";
import { Annotation } from "../src/kube/names.js";
import type { Draft, KubeObject, PersistentVolume, PersistentVolumeClaim } from "../src/kube/objects.js";
import { type Contender, until } from "./contenders.js";
import { repeat } from "./report.js";

const SIZES = 50;
const WRITERS = 32;
const LONGEST_RACE_MS = 20 * 60_000;

function sizeOf(index: number): string {
  return `${(index % SIZES) + 1}Gi`;
}

function volume(index: number): Draft<PersistentVolume> {
  const spec = {
    capacity: { storage: sizeOf(index) },
    storageClassName: "static",
    hostPath: { path: `/tmp/volume-${index}` },
  };
  return {
    apiVersion: "v1",
    kind: Volumes.kind,
    metadata: { name: `volume-${index}` },
    spec: { ...spec, accessModes: ["ReadWriteOnce"], persistentVolumeReclaimPolicy: "Retain" },
  };
}

function claim(index: number): Draft<PersistentVolumeClaim> {
  const spec = { storageClassName: "static", resources: { requests: { storage: sizeOf(index * 7) } } };
  return {
    apiVersion: "v1",
    kind: Claims.kind,
    metadata: { name: `claim-${index}`, namespace: "default" },
    spec: { ...spec, accessModes: ["ReadWriteOnce"] },
  };
}

async function writeAll(count: number, write: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const writer = async (): Promise<void> => {
    while (next < count) await write(next++);
  };
  await Promise.all(Array.from({ length: WRITERS }, writer));
}

/** Creates the objects, and watches until all of them are in the phase. */
async function createAll<T extends KubeObject & { status?: { phase?: string } }>(
  { client }: Contender,
  kind: Kind<T>,
  { count, draft, phase }: { count: number; draft: (index: number) => Draft<T>; phase: string },
): Promise<void> {
  const arrived = new Set<string>();
  const unfollow = await client.follow(
    kind,
    ({ object }) => object.status?.phase === phase && arrived.add(object.metadata.name),
  );
  await writeAll(count, (index) => client.create(kind, draft(index)));
  await until(`${kind.plural} to be ${phase}`, () => arrived.size === count, LONGEST_RACE_MS);
  unfollow();
}

/** Every claim must have a volume of its own, which names it in turn, and is of exactly the size asked for. */
async function checkBindings({ client }: Contender, count: number): Promise<void> {
  const volumes = new Map((await client.list(Volumes)).map((stored) => [stored.metadata.name, stored]));
  const claims = await client.list(Claims);
  assert.equal(new Set(claims.map(({ spec }) => spec.volumeName)).size, count);
  for (const { metadata, spec } of claims) {
    const bound = volumes.get(spec.volumeName ?? "");
    assert.equal(bound?.spec.claimRef?.uid, metadata.uid);
    assert.equal(bound.spec.capacity.storage, spec.resources.requests.storage);
  }
}

export async function firstBound(launch: () => Promise<Contender>): Promise<{ seconds: number; megabytes: number }> {
  const contender = await launch();
  // Kubernetes looks again only after 15 s at a claim that came before its volume was Available.
  await createAll(contender, Volumes, { count: 1, draft: volume, phase: "Available" });
  await createAll(contender, Claims, { count: 1, draft: claim, phase: "Bound" });
  const seconds = (performance.now() - contender.launchedAtMs) / 1000;
  const megabytes = (await contender.residentBytes()) / 1e6;
  await checkBindings(contender, 1);
  await contender.stop();
  return { seconds, megabytes };
}

async function bindAll(contender: Contender, count: number): Promise<{ seconds: number; megabytes: number }> {
  await createAll(contender, Volumes, { count, draft: volume, phase: "Available" });
  const startedMs = performance.now();
  await createAll(contender, Claims, { count, draft: claim, phase: "Bound" });
  const cost = { seconds: (performance.now() - startedMs) / 1000, megabytes: (await contender.residentBytes()) / 1e6 };
  await checkBindings(contender, count);
  return cost;
}

export async function costToBind(
  launch: () => Promise<Contender>,
  count: number,
): Promise<{ seconds: number; megabytes: number }> {
  const contender = await launch();
  return bindAll(contender, count).finally(contender.stop);
}

/** Writes each binding by hand, since Kubernetes would take minutes to make them. */
async function storeBound({ client }: Contender, count: number): Promise<void> {
  const markBound = (kind: Kind, object: KubeObject, status = {}): Promise<unknown> =>
    client.patch(
      kind,
      keyOf(object),
      { type: "merge", body: { status: { phase: "Bound", ...status } } },
      { subresource: "status" },
    );
  await writeAll(count, async (index) => {
    const [offer, request] = [volume(index * 7), claim(index)];
    const metadata = { ...request.metadata, annotations: { [Annotation.bindCompleted]: "yes" } };
    const stored = await client.create(Claims, {
      ...request,
      metadata,
      spec: { ...request.spec, volumeName: offer.metadata.name },
    });
    await markBound(
      Volumes,
      await client.create(Volumes, { ...offer, spec: { ...offer.spec, claimRef: referenceTo(stored) } }),
    );
    await markBound(Claims, stored, { capacity: offer.spec.capacity, accessModes: offer.spec.accessModes });
  });
}

/** Seconds from a launch after kill -9 until a stored claim is served, and until a further one is Bound. */
export async function secondsToReopen(
  launch: () => Promise<Contender>,
  count: number,
): Promise<{ served: number; bound: number }[]> {
  let contender = await launch();
  await storeBound(contender, count);
  let total = count;
  const times = await repeat(3, async () => {
    contender = await contender.restart();
    const { client, launchedAtMs } = contender;
    const elapsed = (): number => (performance.now() - launchedAtMs) / 1000;
    const isIn = (kind: Kind<PersistentVolume | PersistentVolumeClaim>, key: string, phase: string): Promise<void> =>
      until(
        `${key} to be ${phase}`,
        async () => (await client.get(kind, key))?.status?.phase === phase,
        LONGEST_RACE_MS,
      );
    await isIn(Claims, "default/claim-0", "Bound");
    const served = elapsed();
    const index = total++;
    await isIn(Volumes, keyOf(await client.create(Volumes, volume(index * 7))), "Available");
    await isIn(Claims, keyOf(await client.create(Claims, claim(index))), "Bound");
    return { served, bound: elapsed() };
  });
  await checkBindings(contender, total);
  await contender.stop();
  return times;
}
