import fc from "fast-check";
import { expect, test } from "vitest";
import { FreeVolumes } from "./free-volumes.js";
import { bestVolume, fits } from "./volume-match.js";

const SIZES = {
  "1G": 1e9,
  "1Gi": 2 ** 30,
  "1024Mi": 2 ** 30,
  "1500M": 1.5e9,
  "2e9": 2e9,
  "2Gi": 2 ** 31,
  "10Gi": 10 * 2 ** 30,
};
const size = fc.constantFrom(...Object.keys(SIZES));
const modes = fc.shuffledSubarray(["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"], { minLength: 1 });
const mostly = (usual, ...rare) => fc.oneof({ weight: 5, arbitrary: fc.constant(usual) }, fc.constantFrom(...rare));
const shared = {
  storageClassName: mostly("fast", "slow", ""),
  volumeMode: mostly("Filesystem", "Block"),
  accessModes: modes,
};

const volume = fc
  .record({
    ...shared,
    name: fc.nat(30),
    size,
    tier: fc.constantFrom("gold", "tin"),
    phase: mostly("Available", "Released", "Pending"),
    deletionTimestamp: mostly(undefined, "2026-01-01T00:00:00Z"),
    claimRef: mostly(
      undefined,
      { name: "mine", namespace: "app" },
      { name: "mine", namespace: "other" },
      { name: "mine", namespace: "app", uid: "old" },
    ),
  })
  .map(({ name, size, tier, phase, deletionTimestamp, ...spec }) => ({
    metadata: { name: `v${name}`, labels: { tier }, deletionTimestamp },
    spec: { ...spec, capacity: { storage: size } },
    status: { phase },
  }));

const claim = fc
  .record({ ...shared, size, selector: mostly(undefined, { matchLabels: { tier: "gold" } }) })
  .map(({ size, ...spec }) => ({
    metadata: { name: "mine", namespace: "app", uid: "new" },
    spec: { ...spec, resources: { requests: { storage: size } } },
  }));

/** The rule as one would say it, with no index and none of the code under test. */
function plainSearch(volumes, { spec: wanted }) {
  const suitable = volumes.filter(({ metadata, spec, status }) => {
    const physically =
      !metadata.deletionTimestamp &&
      SIZES[spec.capacity.storage] >= SIZES[wanted.resources.requests.storage] &&
      spec.volumeMode === wanted.volumeMode &&
      wanted.accessModes.every((mode) => spec.accessModes.includes(mode));
    if (spec.claimRef) return physically && spec.claimRef.namespace === "app" && !spec.claimRef.uid;
    return (
      physically &&
      status.phase === "Available" &&
      spec.storageClassName === wanted.storageClassName &&
      (!wanted.selector || metadata.labels.tier === "gold")
    );
  });
  const rank = ({ spec, metadata }) =>
    `${spec.accessModes.length} ${spec.claimRef ? 0 : 1} ${String(SIZES[spec.capacity.storage]).padStart(15, "0")} ${metadata.name}`;
  return suitable.sort((a, b) => (rank(a) < rank(b) ? -1 : 1))[0];
}

test("the index finds the volume that a plain search finds, through any run of changes", () => {
  let matches = 0;
  const change = fc.record({ volume, isDeleted: mostly(false, true), claim });
  const property = fc.property(fc.array(change, { minLength: 20, maxLength: 80 }), (changes) => {
    const index = new FreeVolumes();
    const stored = new Map();
    for (const { volume, isDeleted, claim } of changes) {
      const { name } = volume.metadata;
      index.set(name, isDeleted ? undefined : volume);
      if (isDeleted) stored.delete(name);
      else stored.set(name, volume);

      const reserved = [...stored.values()].filter((candidate) => candidate.spec.claimRef && fits(candidate, claim));
      const found = bestVolume([...reserved, ...index.smallestFits(claim)]);
      expect(found).toBe(plainSearch([...stored.values()], claim));
      if (found) matches++;
    }
  });
  fc.assert(property, { seed: 134, numRuns: 300 });
  expect(matches).toBeGreaterThan(1000);
});
