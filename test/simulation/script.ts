import { Dice } from "./dice.js";
import { FAULT_ACTS } from "./faults.js";
import { REPAIR_ACTS } from "./repairs/acts.js";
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

export const ACTS: Record<string, Act> = { ...USER_ACTS, ...FAULT_ACTS, ...REPAIR_ACTS };

/** How a script opens, and the acts that it then favours. */
const THEMES = [
  { opening: ["create-claim", "create-volume", "create-pod"], favoured: /^$/ },
  { opening: ["create-set"], favoured: /set$|retention|owner/ },
  { opening: ["create-claim", "create-claim", "create-pod", "create-pod"], favoured: /-pod|node|second-leader/ },
  { opening: ["create-claim", "create-volume"], favoured: /policy|volume$|delete-claim|stall/ },
  { opening: ["fail-requests", "crash-after-requests"], favoured: /(create|delete)-claim$|crash|leader/ },
  { opening: ["create-claim", "create-claim", "take-snapshot"], favoured: /snapshot|clone|grow/ },
];

const REPAIR_THEMES = [
  { opening: ["start-applying", "fix-grow"], favoured: /apply|grow|repair/ },
  { opening: ["kill-repair-as-set-goes", "fix-grow", "apply"], favoured: /apply|rescale|repair/ },
  { opening: ["start-applying", "lose-claim", "fix-rescue"], favoured: /apply|rescue|repair/ },
  { opening: ["lose-claim", "lose-pod", "undo"], favoured: /undo|repair|lose-(claim|pod)/ },
  { opening: ["rescale", "rescale", "undo"], favoured: /undo|rescale|apply|days/ },
  { opening: ["uninstall", "apply", "undo"], favoured: /undo|uninstall|apply|days/ },
  { opening: ["lose-pod", "fix-prune"], favoured: /prune|rebind|recover|protect|retain|days/ },
  { opening: ["lose-node", "wait-seconds", "fix-failover"], favoured: /failover|node/ },
  { opening: ["fix-move", "kill-repair"], favoured: /move|repair/ },
  { opening: ["start-applying", "fix-move"], favoured: /move|apply|lose-pod|node|undo/ },
  { opening: ["fix-snapshot", "fix-restore"], favoured: /restore|repair|undo/ },
  { opening: [], favoured: /^fix|undo/ },
];

/** The first step of a script whose promises are those of the repairs and the trash. */
export const SCENE = "set-the-scene";

const SUITES = {
  controllers: { themes: THEMES, acts: { ...USER_ACTS, ...FAULT_ACTS }, first: [], fewest: 10, most: 40 },
  repairs: {
    themes: REPAIR_THEMES,
    acts: { ...REPAIR_ACTS, ...halved(FAULT_ACTS) },
    first: [SCENE],
    fewest: 6,
    most: 18,
  },
};

function halved(acts: Record<string, Act>): Record<string, Act> {
  return Object.fromEntries(Object.entries(acts).map(([name, act]) => [name, { ...act, weight: act.weight / 2 }]));
}

/** Each script leaves out some acts and favours others, which reaches corners that an even mix never does. */
export function scriptFor(seed: number, suite: keyof typeof SUITES = "controllers"): Step[] {
  const dice = new Dice(seed);
  const { themes, acts, first, fewest, most } = SUITES[suite];
  const theme = dice.pick(themes);
  const [opening, favoured] = [[...first, ...theme.opening], theme.favoured];
  const urn = Object.entries(acts).flatMap(([name, { weight }]) =>
    Array(weight * 2 * (favoured.test(name) ? 5 : dice.pick([0, 1, 1, 2]))).fill(name),
  );
  const calmness = dice.pick([0.2, 0.5, 0.9]);
  return Array.from({ length: fewest + dice.below(most - fewest + 1) }, (_, index) => {
    const act = opening[index] ?? dice.pick(urn);
    const deliveries = act === SCENE || dice.chance(calmness) ? null : dice.below(dice.pick([4, 20, 80]));
    return { act, choices: ACTS[act].choose(dice), deliveries, seed: dice.below(2 ** 30) };
  });
}

const AT_REST = "until at rest";

export function describe(script: Step[]): string {
  return script
    .map(({ act, choices, deliveries }) => {
      const words = [act, ...choices.map((choice) => (choice === "" ? '""' : choice))].join(" ");
      return `${words.padEnd(52)} | ${deliveries === null ? AT_REST : `${deliveries} messages`}`;
    })
    .join("\n");
}

/** Reads what `describe` writes. The seed picks an order for the messages, and moves their counts a little. */
export function scriptIn(text: string, seed: number): Step[] {
  const dice = new Dice(seed);
  const lines = text.split("\n").map((line) => line.replace(/#.*/, "").trim());
  return lines.filter(Boolean).map((line) => {
    const [words, pace = AT_REST] = line.split("|").map((part) => part.trim());
    const [act, ...rest] = words.split(/\s+/);
    if (!Object.hasOwn(ACTS, act))
      throw new Error(`"${act}" is not an act; choose from ${Object.keys(ACTS).join(", ")}`);
    const choices = rest.map((word) => (word === '""' ? "" : Number.isNaN(Number(word)) ? word : Number(word)));
    const deliveries = pace === AT_REST ? null : Math.round(Number.parseInt(pace, 10) * (0.5 + dice.fraction()));
    return { act, choices, deliveries, seed: dice.below(2 ** 30) };
  });
}

const OTHER_ORDERS = 6;

/** Drops steps for as long as the script still fails. A shorter one may need its messages in another order. */
export async function shrink(script: Step[], fails: (script: Step[]) => Promise<boolean>): Promise<Step[]> {
  let shortest = script;
  for (let before = Number.POSITIVE_INFINITY; shortest.length < before; ) {
    before = shortest.length;
    for (let index = shortest.length - 1; index >= Number(shortest[0].act === SCENE); index--) {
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
