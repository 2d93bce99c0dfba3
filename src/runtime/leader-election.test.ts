import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { systemClock } from "../kube/clock.js";
import { Leases } from "../kube/kinds.js";
import { silentLog } from "../kube/log.js";
import type { Lease } from "../kube/objects.js";
import { conflict } from "../kube/status.js";
import { LeaderElection } from "./leader-election.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

async function twoReplicas() {
  let lease: Lease | undefined;
  let revision = 0;
  const cutOff = new Set<string>();
  const changes: string[] = [];
  const write = async (_, object) => {
    if (object.metadata.resourceVersion !== lease?.metadata.resourceVersion) throw conflict(Leases, "test", "stale");
    lease = { ...object, metadata: { ...object.metadata, resourceVersion: `${++revision}` } };
    return lease;
  };
  const replica = async (identity: string) => {
    const get = () => (cutOff.has(identity) ? new Promise(() => {}) : Promise.resolve(lease));
    const onChange = (leading) => changes.push(`${identity} ${leading ? "leads" : "stops"}`);
    const cluster = { get, create: write, update: write };
    const election = new LeaderElection({
      cluster,
      clock: systemClock,
      namespace: "ns",
      name: "test",
      identity,
      log: silentLog,
      onChange,
    });
    await election.start();
    return election;
  };
  return { first: await replica("a"), second: await replica("b"), cutOff, changes };
}

test("a leader that gets no answer stops before its rival starts", async () => {
  const { cutOff, changes } = await twoReplicas();
  await vi.advanceTimersByTimeAsync(60_000);
  expect(changes).toEqual(["a leads"]);
  cutOff.add("a");
  await vi.advanceTimersByTimeAsync(20_000);
  expect(changes).toEqual(["a leads", "a stops", "b leads"]);
});

test("a leader that shuts down hands over at once", async () => {
  const { first, changes } = await twoReplicas();
  await first.stop();
  await vi.advanceTimersByTimeAsync(2000);
  expect(changes).toEqual(["a leads", "b leads"]);
});
