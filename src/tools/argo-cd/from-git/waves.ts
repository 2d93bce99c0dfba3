import { annotationOf } from "../../../kube/metadata.js";
import type { KubeObject } from "../../../kube/objects.js";
import { type Application, optionsOf, wordsIn } from "../application.js";
import { HOOKS } from "../sync.js";
import { type Comparison, hasOption, isSkipped, type Stray, type Target } from "./compare.js";

/** What a sync does at one time: first the pruning, and then the rest. */
export interface Wave {
  strays: Stray[];
  hooks: Target[];
  targets: Target[];
}

const [PRE_SYNC, SYNC, POST_SYNC] = [0, 1, 2];
const PHASES = new Map([
  ["PreSync", PRE_SYNC],
  ["pre-install", PRE_SYNC],
  ["pre-upgrade", PRE_SYNC],
  ["Sync", SYNC],
  ["PostSync", POST_SYNC],
  ["post-install", POST_SYNC],
  ["post-upgrade", POST_SYNC],
]);

function numberOf(object: KubeObject): number {
  const given = ["argocd.argoproj.io/sync-wave", "helm.sh/hook-weight"].map((key) => annotationOf(object, key) ?? "");
  return Number(given.find((text) => /^[-+]?\d+$/.test(text)) ?? 0);
}

/** Helm's annotation counts only where Argo CD's own is missing. */
export function phasesOf(hook: KubeObject): number[] {
  const [words = []] = HOOKS.map((key) => wordsIn(hook, key)).filter((each) => each.length > 0);
  return [...new Set(words.flatMap((word) => PHASES.get(word) ?? []))];
}

export function wavesOf(app: Application, { targets, hooks, strays }: Comparison): Wave[] {
  const waves: (Wave & { phase: number; number: number })[] = [];
  const at = (phase: number, number: number): Wave => {
    const known = waves.find((wave) => wave.phase === phase && wave.number === number);
    const wave = known ?? { phase, number, strays: [], hooks: [], targets: [] };
    if (!known) waves.push(wave);
    return wave;
  };
  for (const hook of hooks)
    for (const phase of phasesOf(hook.manifest)) at(phase, numberOf(hook.manifest)).hooks.push(hook);
  for (const target of targets)
    if (!isSkipped(target.manifest)) at(SYNC, numberOf(target.manifest)).targets.push(target);
  // What was made last is pruned first.
  const numbers = [...new Set(strays.map(({ object }) => numberOf(object)))].sort((a, b) => a - b);
  for (const stray of strays) {
    const isLast = optionsOf(app).includes("PruneLast=true") || hasOption("PruneLast=true", stray.object);
    const mirrored = numbers.at(-1 - numbers.indexOf(numberOf(stray.object))) ?? 0;
    at(SYNC, isLast ? Number.MAX_SAFE_INTEGER : mirrored).strays.push(stray);
  }
  return waves.sort((a, b) => a.phase - b.phase || a.number - b.number);
}
