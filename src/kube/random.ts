import { randomUUID } from "node:crypto";

export interface Random {
  uid(): string;
  /** At least 0, and less than 1. */
  fraction(): number;
}

export const systemRandom: Random = { uid: () => randomUUID(), fraction: () => Math.random() };

/** The characters of Kubernetes' generated names and hashes: with no vowels, they spell no words. */
export const NAME_ALPHABET = "bcdfghjklmnpqrstvwxz2456789";

export function randomSuffix(random: Random, length = 5): string {
  return Array.from({ length }, () => NAME_ALPHABET[Math.floor(random.fraction() * NAME_ALPHABET.length)]).join("");
}
