import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import type { Random } from "../../src/kube/random.js";

/** Every choice that a seed fixes. */
export class Dice implements Random {
  private readonly generator;

  constructor(seed: number) {
    this.generator = xoroshiro128plus(seed);
    // Neighbouring seeds start with like numbers.
    for (let skipped = 0; skipped < 8; skipped++) this.generator.next();
  }

  fraction(): number {
    return (this.generator.next() >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return uniformInt(this.generator, 0, limit - 1);
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }

  uid(): string {
    return (this.generator.next() >>> 0).toString(16).padStart(8, "0");
  }
}
