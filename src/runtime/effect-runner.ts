import type { Cluster, WriteOptions } from "../kube/cluster.js";
import { keyOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { hasReason } from "../kube/status.js";
import type { Cache } from "./cache.js";
import type { Action, Effect, Lookup } from "./effects.js";
import type { EventRecorder } from "./event-recorder.js";
import type { OperationTally } from "./operation-tally.js";
import type { Outcome } from "./work-queue.js";

/** A write or a call that was carried out. The result of a write is the revision that it made. */
export interface Performed {
  controller: string;
  action: Action;
  result: unknown;
}

export interface RunnerPorts {
  cluster: Cluster;
  cache: Cache;
  events: EventRecorder;
  cacheIsCurrent: boolean;
  tally?: OperationTally;
  isStopped(): boolean;
  onPerformed?(performed: Performed): void;
}

/** Performs the effects of one look at one key. */
export class EffectRunner {
  wake: Outcome["wake"];

  constructor(
    private readonly ports: RunnerPorts,
    private readonly controller: string,
    private readonly nudge: (key: string) => void,
  ) {}

  /** Rejects if the key must be tried again. Resolves to false if a handled failure cut the list short. */
  async run(effects: Effect[]): Promise<boolean> {
    for (const effect of effects) {
      if (this.ports.isStopped()) return false;
      switch (effect.type) {
        case "event":
          this.ports.events.record(this.controller, effect);
          break;
        case "wake":
          if (!this.wake || effect.atMs < this.wake.atMs) this.wake = effect;
          break;
        case "afterwards":
          if (!(await this.run(effect.next()))) return false;
          break;
        case "nudge":
          this.nudge(effect.key);
          break;
        case "retry":
          throw effect.error;
        case "together":
          if (!(await this.runTogether(effect.branches))) return false;
          break;
        case "inOneGo":
          if (!(await this.runInOneGo(effect.effects))) return false;
          break;
        case "attempt":
          try {
            if (!(await this.run(effect.effects))) return false;
          } catch (error) {
            await this.run(effect.onFailure(error));
            return false;
          }
          break;
        default:
          if (!(await this.runWithSequel(effect))) return false;
      }
    }
    return true;
  }

  private async runTogether(branches: Effect[][]): Promise<boolean> {
    const results = await Promise.allSettled(branches.map((branch) => this.run(branch)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
    return results.every((result) => result.status === "fulfilled" && result.value);
  }

  private async runInOneGo(effects: Effect[]): Promise<boolean> {
    const flushes: Promise<unknown>[] = [];
    let rest = effects;
    for (let [first] = rest; first?.type === "update" && this.ports.cacheIsCurrent; [first] = rest) {
      let staged: KubeObject | undefined;
      flushes.push(this.performAndReport(first, (object) => (staged = object)));
      if (!staged) break;
      rest = [...(first.next?.(staged) ?? []), ...rest.slice(1)];
    }
    // An update that was not staged was refused, and ends the list here.
    await Promise.all(flushes);
    return this.run(rest);
  }

  private async runWithSequel(effect: Action | Lookup): Promise<boolean> {
    const result = await this.performAndReport(effect);
    return effect.next ? this.run(effect.next(result)) : true;
  }

  private async performAndReport(effect: Action | Lookup, onStaged?: WriteOptions["onStaged"]): Promise<unknown> {
    const { tally } = this.ports;
    const perform = (): Promise<unknown> => this.perform(effect, onStaged);
    const result = await (tally && "cause" in effect ? tally.time(this.controller, effect, perform) : perform());
    if (effect.type === "create" || effect.type === "update" || effect.type === "patch") {
      this.ports.cache.remember(effect.kind, result as KubeObject);
    }
    if ("cause" in effect) this.ports.onPerformed?.({ controller: this.controller, action: effect, result });
    return result;
  }

  private async perform(effect: Action | Lookup, onStaged?: WriteOptions["onStaged"]): Promise<unknown> {
    const { cluster, cache, cacheIsCurrent } = this.ports;
    const manager = this.controller;
    switch (effect.type) {
      case "create":
        return cluster.create(effect.kind, effect.object, { manager });
      case "update":
        return cluster.update(effect.kind, effect.object, { manager, subresource: effect.subresource, onStaged });
      case "patch":
        return cluster.patch(effect.kind, keyOf(effect.object), effect.patch, {
          manager,
          subresource: effect.subresource,
        });
      case "delete":
        return cluster.delete(effect.kind, keyOf(effect.object), effect.options).catch((error) => {
          if (!hasReason(error, "NotFound")) throw error;
        });
      case "bind":
        return cluster.bind(effect.object, effect.nodeName);
      case "call":
        return Reflect.apply(Reflect.get(effect.service, effect.method), effect.service, [effect.request]);
      case "read":
        return cluster.get(effect.kind, effect.key);
      case "find": {
        if (cacheIsCurrent) return cache.find(effect.index, effect.key);
        const objects = await cluster.list(effect.kind, { namespace: effect.namespace });
        return objects.filter((object) => effect.index.keysOf(object).includes(effect.key));
      }
    }
  }
}
