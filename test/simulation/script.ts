import { Dice } from "./dice.js";
import { FAULT_ACTS } from "./faults.js";
import { USER_ACTS } from "./users.js";
import type { World } from "./world.js";

export interface Act {
  weight: number;
  choose(dice: Dice): (string | number)[];
  run(world: World, ...choices): unknown;
}

export interface Step {
  act: string;
  choices: (string | number)[];
  /** How many messages arrive before the next step. Null lets the cluster come to rest. */
  deliveries: number | null;
  /** Orders those messages. Each step has its own, so that dropping one step disturbs the others little. */
  seed: number;
}

export const ACTS: Record<string, Act> = { ...USER_ACTS, ...FAULT_ACTS };

const OPENINGS = ["create-claim", "create-claim", "create-volume", "create-pod", "create-set"];

/** Each script leaves out some acts and favours others, which reaches corners that an even mix never does. */
export function scriptFor(seed: number): Step[] {
  const dice = new Dice(seed);
  const urn = Object.entries(ACTS).flatMap(([name, { weight }]) => Array(weight * 2 * dice.pick([0, 1, 1, 3])).fill(name));
  const calmness = dice.pick([0.3, 0.6, 0.9]);
  return Array.from({ length: 10 + dice.below(31) }, (_, index) => {
    const act = dice.pick(index < 4 && dice.chance(0.6) ? OPENINGS : urn);
    const deliveries = dice.chance(calmness) ? null : dice.below(dice.pick([4, 30, 120]));
    return { act, choices: ACTS[act].choose(dice), deliveries, seed: dice.below(2 ** 30) };
  });
}

export function describe(script: Step[]): string {
  return script
    .map(({ act, choices, deliveries }) => {
      const words = choices.map((choice) => (choice === "" ? '""' : choice));
      return `  ${[act, ...words].join(" ").padEnd(52)}${deliveries === null ? "until at rest" : `${deliveries} messages`}`;
    })
    .join("\n");
}

const OTHER_ORDERS = 6;

/** Drops steps for as long as the script still fails. A shorter one may need its messages in another order. */
export async function shrink(script: Step[], fails: (script: Step[]) => Promise<boolean>): Promise<Step[]> {
  let shortest = script;
  for (let before = Number.POSITIVE_INFINITY; shortest.length < before; ) {
    before = shortest.length;
    for (let index = shortest.length - 1; index >= 0; index--) {
      for (let order = 0; order <= OTHER_ORDERS; order++) {
        const candidate = shortest.toSpliced(index, 1).map((step) => ({ ...step, seed: step.seed + order }));
        if (!(await fails(candidate))) continue;
        shortest = candidate;
        break;
      }
    }
  }
  return shortest;
}
