/** Settings for fast-check. STOWAGE_FUZZ multiplies the runs, and STOWAGE_FUZZ_SEED chooses other ones. */
export function fuzzing(runs) {
  return { numRuns: runs * Number(process.env.STOWAGE_FUZZ ?? 1), seed: Number(process.env.STOWAGE_FUZZ_SEED ?? 134) };
}
