import type { DriverCapability, NodeService } from "../kube/driver.js";
import type { StringMap } from "../kube/objects.js";

/** The computer behind an embedded node, as distinct from the Node object that describes it. */
export interface Machine {
  name: string;
  zone: string;
  address: string;
  powered: boolean;
  bootId: string;
}

/** A CSI driver as it is installed on a machine. */
export interface NodePlugin {
  name: string;
  topology: StringMap;
  capabilities: ReadonlySet<DriverCapability>;
  service: NodeService;
}

export interface Machines {
  all(): Machine[];
  get(name: string): Machine | undefined;
  pluginsOn(machine: Machine): NodePlugin[];
  pluginOn(machine: Machine, driverName: string): NodePlugin | undefined;
}

export function runningMachine(machines: Machines, nodeName: string | undefined): Machine | undefined {
  const machine = machines.get(nodeName ?? "");
  return machine?.powered ? machine : undefined;
}
