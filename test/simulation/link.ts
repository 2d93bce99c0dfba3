import type { Cluster } from "../../src/kube/cluster.js";
import { DriverError } from "../../src/kube/driver.js";
import * as Kinds from "../../src/kube/kinds.js";
import { StatusError } from "../../src/kube/status.js";
import { Stream } from "./stream.js";
import type { Wire } from "./wire.js";

/** The kinds that the simulated users and their controllers make. Following the rest would only cost time. */
const KINDS_IN_USE = [Kinds.Claims, Kinds.Volumes, Kinds.Pods, Kinds.StatefulSets, Kinds.Revisions, Kinds.ConfigMaps];

/** How often each request goes wrong, from 0 to 1. */
export interface Weather {
  conflict: number;
  apiTimeout: number;
  driverFailure: number;
  driverTimeout: number;
}

export const FAIR: Weather = { conflict: 0, apiTimeout: 0, driverFailure: 0, driverTimeout: 0 };

export interface Surroundings {
  wire: Wire;
  api: Cluster;
  weather: Weather;
  /** Whose request is being served. */
  actor: Link | undefined;
}

interface Mishaps {
  before?: Error;
  after?: Error;
}

/** How one process reaches the API server and the driver. */
export class Link {
  readonly streams = new Map<string, Stream>();
  /** When each controller last began to look at a key that ends in this name. */
  readonly lookedAtTick = new Map<string, number>();
  kinds: Kinds.Kind[] = KINDS_IN_USE;
  isDead = false;
  isPaused = false;
  /** Called once this many more requests have been served, before the last one's answer arrives. */
  fuse: { requests: number; blow(): void } | undefined;
  private readonly unfollowers: (() => void)[] = [];
  private readonly held = () => this.isPaused;

  constructor(
    readonly name: string,
    private readonly world: Surroundings,
    private readonly watchesLag = true,
  ) {}

  readonly defer = (turn: () => void): void => this.toProcess(turn);

  readonly cluster: Cluster = {
    kinds: async () => this.kinds,
    get: (...words) => this.request(() => this.world.api.get(...words)),
    list: (...words) => this.request(() => this.world.api.list(...words)),
    // Nothing reads events, and they would be half of all the writes.
    create: async (kind, draft, options) =>
      kind === Kinds.Events ? draft : this.write(() => this.world.api.create(kind, draft, options)),
    update: (...words) => this.write(() => this.world.api.update(...words), true),
    patch: async (kind, ...words) => kind === Kinds.Events || this.write(() => this.world.api.patch(kind, ...words)),
    delete: (...words) => this.write(() => this.world.api.delete(...words), true),
    bind: (...words) => this.write(() => this.world.api.bind(...words)),
    evict: (...words) => this.write(() => this.world.api.evict(...words)),
    follow: (...words) => this.follow(...words),
  };

  /** A driver whose calls travel, fail, and time out after they have succeeded. */
  reach<Service extends object>(service: Service): Service {
    return new Proxy(service, {
      get: (target, method) => {
        const member = target[method];
        if (typeof member !== "function") return member;
        return (request) =>
          this.request(
            () => member.call(target, request),
            ({ weather, wire: { dice } }) => ({
              before: dice.chance(weather.driverFailure) && new DriverError(dice.pick(["Internal", "Unavailable"]), ""),
              after: dice.chance(weather.driverTimeout) && new DriverError("DeadlineExceeded", ""),
            }),
          );
      },
    });
  }

  kill(): void {
    this.isDead = true;
    this.isPaused = false;
    for (const unfollow of this.unfollowers) unfollow();
    for (const stream of this.streams.values()) stream.stalled = false;
  }

  private async follow(kind, onChange, onListed): Promise<() => void> {
    const stream = new Stream(
      this.world.wire,
      this.held,
      (change) => this.isDead || onChange(change),
      (revision) => this.isDead || onListed?.(String(revision)),
    );
    this.streams.set(kind.kind, stream);
    let isListed = false;
    const following = this.world.api.follow(kind, (change) =>
      isListed && this.watchesLag ? stream.push(change) : stream.show(change),
    );
    isListed = true;
    const unfollow = await following;
    this.unfollowers.push(unfollow);
    return unfollow;
  }

  private write<T>(work: () => Promise<T>, canConflict = false): Promise<T> {
    return this.request(work, ({ weather, wire: { dice } }) => ({
      before: canConflict && dice.chance(weather.conflict) && new StatusError(409, "Conflict", "another writer won"),
      after: dice.chance(weather.apiTimeout) && new StatusError(504, "Timeout", "the answer was lost"),
    }));
  }

  private request<T>(work: () => Promise<T>, draw: (world: Surroundings) => Mishaps = () => ({})): Promise<T> {
    const { world } = this;
    return new Promise((resolve, reject) => {
      const answer = (settle: () => void): void => {
        if (this.fuse && --this.fuse.requests <= 0) this.fuse.blow();
        this.toProcess(settle);
      };
      const deliver = (): void => {
        // What a process sent before it died may still arrive.
        if (this.isDead && world.wire.dice.chance(0.5)) return;
        const { before, after } = draw(world);
        world.actor = this;
        (before ? Promise.reject(before) : work()).then(
          (result) => answer(() => (after ? reject(after) : resolve(result))),
          (error) => answer(() => reject(error)),
        );
      };
      if (!this.isDead) world.wire.send({ isHeld: this.held, deliver });
    });
  }

  private toProcess(work: () => void): void {
    if (!this.isDead) this.world.wire.send({ isHeld: this.held, deliver: () => this.isDead || work() });
  }
}
