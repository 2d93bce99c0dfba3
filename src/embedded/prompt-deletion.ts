import { setTimeout as sleep } from "node:timers/promises";
import type { AppOptions } from "../apiserver/http/app.js";
import { keyFor } from "../kube/metadata.js";
import type { Runtime } from "../runtime/runtime.js";

const LONGEST_HOLD_MS = 2000;

/**
 * After a deletion kubectl gets the object, and then watches its name. If a namesake takes its place between the
 * two, kubectl waits for ever. Real pods stop too slowly for that, but ours stop just then, so the answer to a
 * deletion waits until the controllers have done what they can do at once.
 */
export function holdingDeletions(runtime: Runtime): AppOptions["around"] {
  return async ({ request, address, backend, resource }, serve) => {
    const reply = await serve();
    const lingers =
      request.method === "DELETE" && address.name && backend.get(resource, keyFor(address.namespace, address.name));
    if (lingers) await Promise.race([runtime.idle(), sleep(LONGEST_HOLD_MS, undefined, { ref: false })]);
    return reply;
  };
}
