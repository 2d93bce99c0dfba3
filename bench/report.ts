export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export async function repeat<T>(times: number, measure: () => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < times) results.push(await measure());
  return results;
}

/** Prints one line: the two figures, their ratio, and whether that meets the target. */
export function report(
  work: string,
  figures: string,
  ratio: number,
  target: { atLeast: number } | { atMost: number },
): void {
  const [met, bound] =
    "atLeast" in target
      ? [ratio >= target.atLeast, `at least ${target.atLeast}`]
      : [ratio <= target.atMost, `at most ${target.atMost}`];
  console.log(
    `${work.padEnd(42)} ${figures.padEnd(44)} ${ratio.toFixed(2).padStart(7)}×  ${bound}: ${met ? "met" : "MISSED"}`,
  );
}
