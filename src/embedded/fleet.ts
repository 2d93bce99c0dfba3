import { UserError } from "../kube/errors.js";
import { dnsSubdomain, labelValue } from "../kube/formats.js";
import type { Random } from "../kube/random.js";
import type { Machine, Machines, NodePlugin } from "../node/machines.js";
import type { StandIns } from "./stand-ins.js";

export const DEFAULT_ZONES = ["zone-a", "zone-b"];
const FEWEST_NODES = 3;

export function checkZone(zone: string): void {
  if (!zone || labelValue(zone).length > 0)
    throw new UserError(`"${zone}" cannot name a zone: use letters, digits, "-", "_" and "."`);
}

/** Three nodes, or one for each zone if that is more. The first zones get the extra nodes. */
export function nodesAcross(zones: readonly string[]): { name: string; zone: string }[] {
  const count = Math.max(zones.length, FEWEST_NODES);
  return Array.from({ length: count }, (_, index) => ({
    name: `node-${index + 1}`,
    zone: zones[Math.floor((index * zones.length) / count)] ?? "",
  }));
}

/** The machines of one cluster. */
export class Fleet implements Machines {
  private readonly machines: Map<string, Machine>;
  private readonly plugins = new Map<string, NodePlugin | undefined>();

  constructor(
    machines: readonly Machine[],
    private readonly standIns: StandIns,
    private readonly random: Random,
  ) {
    this.machines = new Map(machines.map((machine) => [machine.name, machine]));
  }

  all(): Machine[] {
    return [...this.machines.values()];
  }

  get(name: string): Machine | undefined {
    return this.machines.get(name);
  }

  pluginsOn(machine: Machine): NodePlugin[] {
    return this.standIns.driverNames().flatMap((name) => this.pluginOn(machine, name) ?? []);
  }

  pluginOn(machine: Machine, driverName: string): NodePlugin | undefined {
    const key = `${machine.name} ${driverName}`;
    const plugin = this.plugins.get(key) ?? this.standIns.pluginOn(machine, driverName);
    this.plugins.set(key, plugin);
    return plugin;
  }

  add({ name, zone, ...known }: Pick<Machine, "name" | "zone"> & Partial<Machine>): void {
    if (this.machines.has(name)) throw new UserError(`there is already a node ${name}`);
    if (dnsSubdomain(name).length > 0)
      throw new UserError(`"${name}" cannot name a node: use lower-case letters, digits, "-" and "."`);
    const host = this.machines.size + 11;
    const address = `10.99.${host >> 8}.${host & 255}`;
    this.machines.set(name, { name, zone, address, powered: true, bootId: this.random.uid(), ...known });
  }

  /** Switching on a machine that is off is a boot. */
  setPower(name: string, powered: boolean): void {
    const machine = this.machines.get(name);
    if (!machine)
      throw new UserError(`there is no node ${name}; the nodes are ${[...this.machines.keys()].join(", ")}`);
    if (machine.powered !== powered)
      this.machines.set(name, { ...machine, powered, bootId: powered ? this.random.uid() : machine.bootId });
  }
}
