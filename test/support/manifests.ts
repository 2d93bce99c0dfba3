import { onTestFinished } from "vitest";
import { startCluster } from "../../src/index.js";

export * from "./objects.js";

/** A cluster on a virtual clock that closes with the test. Its writes settle before they resolve. */
export async function clusterWith(manifests = [], options = {}) {
  const faults = [];
  const log = { debug() {}, info() {}, warn() {}, error: (fields, message) => faults.push([message, fields]) };
  const cluster = await startCluster({ clock: "virtual", log, ...options });
  onTestFinished(async () => {
    await cluster.close();
    if (faults.length > 0) throw new Error(`a controller broke: ${JSON.stringify(faults)}`);
  });
  const settling =
    (write) =>
    async (...words) => {
      const result = await write(...words);
      await cluster.settle();
      return result;
    };
  const tester = {
    ...cluster,
    apply: settling(cluster.apply),
    patch: settling(cluster.patch),
    delete: settling(cluster.delete),
    names: async (kind) => (await cluster.list(kind)).map(({ metadata }) => metadata.name).sort(),
    phase: async (reference, options = {}) => (await cluster.get(reference, options))?.status.phase ?? "gone",
    volumeOf: async (claimName) => `pv/${(await cluster.get(`pvc/${claimName}`)).spec.volumeName}`,
    events: async (name) =>
      (await cluster.list("events", { fieldSelector: `involvedObject.name=${name}` }))
        .map(({ reason, message }) => `${reason}: ${message}`)
        .join("\n"),
  };
  if (manifests.length > 0) await tester.apply(manifests);
  return tester;
}
