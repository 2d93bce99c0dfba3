import type { Stats } from "node:fs";
import { lstat, rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../kube/errors.js";
import type { Log } from "../kube/log.js";
import { socketPathOf } from "./endpoint.js";
import { type Listener, type Services, serve } from "./server.js";

const CHECK_MS = 500;

/**
 * Serves in place of a plugin that may still run, as in a rolling update. That one removes the socket when it ends, whoever has it
 * by then, so the socket is made again whenever it is missing. One that a successor has replaced is left to it.
 */
export async function takeOver(endpoint: string, services: Services, log: Log): Promise<Listener> {
  const path = socketPathOf(endpoint);
  const found = (): Promise<Stats | undefined> => lstat(path).catch(() => undefined);
  if ((await found())?.isSocket()) await rm(path, { force: true });
  let listener = await serve(endpoint, services, log);
  let isClosing = false;
  const mend = async (): Promise<void> => {
    if (await found()) return;
    await listener.close();
    listener = await serve(endpoint, services, log);
  };
  const mending = (async () => {
    for (; !isClosing; await sleep(CHECK_MS))
      await mend().catch((error) => log.warn({ error: messageOf(error) }, "cannot make the socket again"));
  })();
  return {
    async close() {
      isClosing = true;
      await mending;
      await listener.close();
    },
  };
}
