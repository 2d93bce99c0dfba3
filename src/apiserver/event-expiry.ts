import type { Cancel, Clock } from "../kube/clock.js";
import { Events } from "../kube/kinds.js";
import type { Event } from "../kube/objects.js";
import type { Store } from "../store/store.js";
import { lastSeen } from "./kinds/event.js";

const EVENT_LIFETIME_MS = 60 * 60 * 1000;
const RETRY_MS = 60 * 1000;

/** Removes each event an hour after it was last written, until the returned function is called. */
export function expireEvents(store: Store, clock: Clock): Cancel {
  const events = store.collection(Events.plural);
  // The time of the last write is not stored, so after a restart the event's own time stands in for it.
  const loaded = [...events.objects].map(([key, event]): [string, number] => {
    const seenMs = Date.parse(lastSeen(event as Event) ?? event.metadata.creationTimestamp);
    return [key, Math.min(seenMs || clock.now(), clock.now()) + EVENT_LIFETIME_MS];
  });
  /** Soonest first. */
  const expiries = new Map(loaded.sort(([, a], [, b]) => a - b));
  let cancelTimer: Cancel | undefined;
  let isStopped = false;

  const arm = (notBeforeMs = 0): void => {
    if (cancelTimer || isStopped) return;
    const [soonestMs] = expiries.values();
    if (soonestMs !== undefined) cancelTimer = clock.at(Math.max(soonestMs, notBeforeMs), "routine", sweep);
  };
  const sweep = (): void => {
    const removal = store.transact((transaction) => {
      for (const [key, expiryMs] of expiries) {
        if (expiryMs > clock.now()) break;
        const event = events.objects.get(key);
        // An event with a write on its way to the disk is about to get another hour.
        if (event && transaction.get(Events.plural, key) === event) transaction.remove(Events.plural, event);
      }
    });
    const rearm = (notBeforeMs: number): void => {
      cancelTimer = undefined;
      arm(notBeforeMs);
    };
    removal.then(
      () => rearm(0),
      () => rearm(clock.now() + RETRY_MS),
    );
  };

  const stopListening = events.listen(({ type, key }) => {
    expiries.delete(key);
    if (type !== "DELETED") expiries.set(key, clock.now() + EVENT_LIFETIME_MS);
    arm();
  });
  arm();
  return () => {
    isStopped = true;
    stopListening();
    cancelTimer?.();
  };
}
