import { valueAt, withValueAt } from "../../src/kube/json.js";
import { Dice } from "../simulation/dice.js";
import { driverChores, kubeletChores, objectsOf, podReport } from "./bystanders.js";
import { type Edit, finalizerEdits, sensibleEdits, wrongEdit } from "./edits.js";
import { Manifests, NAMES } from "./manifests.js";
import type { Snapshot } from "./mirror.js";
import { KINDS, type KindName, type Operation, OWN, PRESENT_VERSION, uidOf } from "./operation.js";

type Creatable = keyof typeof NAMES;

const LENGTH = 24;

/** Each sequence starts with the objects of a theme, and then dwells on those kinds in those proportions. */
const THEMES: Creatable[][] = [
  ["class", "volume", "volume", "claim", "claim", "volume", "claim", "pod"],
  ["volume", "claim", "volume", "claim"],
  ["class", "set", "set", "set", "set", "claim", "pod"],
  ["volume", "volume", "set", "set", "set", "claim", "pod", "configmap"],
  ["configmap", "configmap", "volume", "claim", "claim", "pod"],
];
const GLOBAL_THEME: Creatable[] = ["claim", "class", "volume", "claim", "class"];

/** A few sequences use default classes and the empty class. No two of them may run at once. */
export function isGlobal(seed: number): boolean {
  return seed % 50 === 0;
}

/** The operations of a seed. Each is chosen for the objects that the earlier ones left. */
export class Sequence {
  private readonly dice: Dice;
  private readonly make: Manifests;
  private readonly theme: Creatable[];
  private readonly opening: Creatable[];
  private readonly losesNamespace: boolean;
  private settled: Snapshot = {};
  private remaining = LENGTH;

  constructor(seed: number) {
    this.dice = new Dice(seed);
    this.make = new Manifests(this.dice, isGlobal(seed));
    this.theme = isGlobal(seed) ? GLOBAL_THEME : this.dice.pick(THEMES);
    this.opening = [...new Set(this.theme)].filter((kind) => kind !== "pod");
    this.losesNamespace = !isGlobal(seed) && this.dice.chance(0.08);
  }

  next(settled: Snapshot): Operation | undefined {
    const { dice } = this;
    this.settled = settled;
    if (this.remaining-- === 0) return undefined;
    if (this.opening.length > 0) return this.create(this.opening.shift());
    if (this.losesNamespace && this.remaining === 2) return { verb: "delete", kind: "namespace", name: OWN, body: {} };
    const [ofKubelet, ofDriver] = [kubeletChores(settled), driverChores(settled)];
    if (ofKubelet.length > 0 && dice.chance(0.6)) return dice.pick(ofKubelet);
    if (ofDriver.length > 0 && dice.chance(0.3)) return dice.pick(ofDriver);

    const kind = dice.pick(this.theme);
    const existing = objectsOf(settled, kind);
    const hasRoom = existing.length < NAMES[kind].length;
    if (existing.length === 0 || dice.chance(hasRoom ? 0.35 / existing.length : 0.03)) return this.create(kind);
    const operation = this.change(kind, dice.pick(existing));
    if (dice.chance(0.02)) return { ...operation, name: `${OWN}-absent` };
    if (operation.verb === "delete" || !dice.chance(0.03)) return operation;
    return { ...operation, query: { ...operation.query, dryRun: "All" } };
  }

  private create(kind: Creatable): Operation {
    const { dice } = this;
    const free = NAMES[kind].filter((name) => !this.settled[`${kind}/${name}`]);
    const name = this.make.mostly(0.6, free[0], ...free, dice.pick(NAMES[kind])) ?? NAMES[kind][0];
    let body = this.make.of(kind, name);
    if (dice.chance(0.1)) body = withValueAt(body, ["metadata", "ownerReferences"], this.owners(kind, name));
    if (dice.chance(0.07)) body = withValueAt(body, ...withoutNull(wrongEdit(kind, dice)));
    return dice.chance(0.25) ? this.apply(kind, name, body) : { verb: "create", kind, name, body };
  }

  private change(kind: Creatable, object): Operation {
    const { dice, make } = this;
    const { name } = object.metadata;
    const roll = dice.fraction();
    if (roll < (kind === "set" ? 0.12 : 0.24)) return this.delete(kind, name);
    if (roll < 0.24)
      return {
        verb: "merge",
        kind,
        name,
        subresource: "scale",
        body: { spec: { replicas: (object.spec.replicas + 1 + dice.below(3)) % 4 } },
      };
    if (roll < 0.32) return this.edit(kind, object, dice.pick(finalizerEdits(object)));
    if (roll < (this.theme.includes("configmap") ? 0.55 : 0.36))
      return this.edit(kind, object, [["metadata", "ownerReferences"], this.owners(kind, name)]);
    if (roll > 0.88) return this.edit(kind, object, wrongEdit(kind, dice));
    if (roll > 0.84 && NAMES[kind].includes(name)) return this.apply(kind, name, make.of(kind, name));
    if (kind === "pod" && dice.chance(0.4)) return podReport(name, dice.pick(["Failed", "Succeeded"]));
    return this.edit(kind, object, dice.pick(sensibleEdits(kind, object, dice, make)));
  }

  private owners(dependent: KindName, name: string) {
    const { dice } = this;
    const candidates = Object.keys(this.settled)
      .filter((key) => /^(configmap|pod|set|claim|class)\//.test(key) && key !== `${dependent}/${name}`)
      .filter((key) => KINDS[dependent].namespaced || key.startsWith("class/") || dice.chance(0.2))
      .sort();
    const keys = Array.from({ length: dice.pick([0, 1, 1, 1, 1, 2, 2]) }, () =>
      candidates.length > 0 && dice.chance(0.92) ? dice.pick(candidates) : "configmap/absent",
    );
    return [...new Set(keys)].map((key) => this.make.owner(...key.split("/")));
  }

  private delete(kind: KindName, name: string): Operation {
    const preconditions = this.make.mostly<object>(
      0.75,
      undefined,
      { uid: uidOf(kind, name) },
      { uid: "stale" },
      { resourceVersion: PRESENT_VERSION },
      { resourceVersion: "1" },
    );
    const propagationPolicy = this.dice.pick([undefined, "Background", "Foreground", "Orphan"]);
    return { verb: "delete", kind, name, body: { propagationPolicy, preconditions } };
  }

  private apply(kind: KindName, name: string, body: object): Operation {
    const query = { fieldManager: this.make.mostly(0.7, "user-ann", "user-bob"), force: this.dice.chance(0.5) };
    return { verb: "apply", kind, name, body, query };
  }

  /** One change, in any of the five ways to say it. */
  private edit(kind: KindName, object, [path, value]: Edit): Operation {
    const { apiVersion, metadata } = object;
    const { name } = metadata;
    const verb = this.dice.pick(["update", "merge", "strategic", "json", "apply"] as const);
    if (verb === "apply" && value !== null) {
      const body = withValueAt({ apiVersion, kind: object.kind, metadata: { name } }, path, value);
      // A manager's next apply drops this field, and a volume with no class would serve other sequences.
      const fieldManager = path.includes("storageClassName") ? "user-dan" : "user-cat";
      return { verb, kind, name, body, query: { fieldManager, force: this.dice.chance(0.7) } };
    }
    if (verb !== "json")
      return { verb: verb === "apply" ? "merge" : verb, kind, name, body: withValueAt({}, path, value) };
    const pointer = path.map((step) => `/${step.replace("/", "~1")}`).join("");
    const op = value === null ? "remove" : valueAt(object, path) === undefined ? "add" : "replace";
    const guard = { op: "test", path: "/metadata/uid", value: this.make.mostly(0.9, uidOf(kind, name), "stale") };
    return { verb, kind, name, body: [guard, { op, path: pointer, value: value ?? undefined }] };
  }
}

function withoutNull([path, value]: Edit): Edit {
  return [path, value ?? undefined];
}
