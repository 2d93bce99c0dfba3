import type { Cancel, Clock } from "../kube/clock.js";
import type { Store } from "../store/store.js";

/** As often as Kubernetes has etcd compacted. */
const INTERVAL_MS = 5 * 60_000;

/** Lets go of old versions of objects once they are five minutes old, until the returned function is called. */
export function expireHistory(store: Store, clock: Clock): Cancel {
  let cancel: Cancel;
  const arm = (): void => {
    const { revision } = store;
    cancel = clock.at(clock.now() + INTERVAL_MS, "routine", () => {
      for (const name of store.collectionNames()) store.collection(name).compact(revision);
      arm();
    });
  };
  arm();
  return () => cancel();
}
