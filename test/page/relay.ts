import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../support/processes.js";

/** Passes TCP on to a cluster on loopback, and can fail as a network does. It gives a kubeconfig that leads through it. */
export async function relayTo(kubeconfig) {
  const text = await readFile(kubeconfig, "utf8");
  const [address, port] = /127\.0\.0\.1:(\d+)/.exec(text);
  const pairs = new Set();
  const relay = {
    kubeconfig: join(await scratchFolder(), "kubeconfig"),
    isOpen: true,
    /** Leaves the present connections open, and passes nothing more on them. New ones work. */
    mute() {
      for (const pair of pairs) {
        pair.isMuted = true;
        for (const socket of pair.sockets) socket.unpipe().resume();
      }
    },
  };
  const server = createServer((near) => {
    if (!relay.isOpen) return near.destroy();
    const far = connect(Number(port), "127.0.0.1");
    const pair = { sockets: [near, far], isMuted: false };
    pairs.add(pair);
    near.pipe(far).pipe(near);
    for (const socket of pair.sockets)
      socket.on("error", () => {}).on("close", () => pair.isMuted || [near.destroy(), far.destroy()]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const { sockets } of pairs) for (const socket of sockets) socket.destroy();
  });
  await writeFile(relay.kubeconfig, text.replace(address, `127.0.0.1:${server.address().port}`), { mode: 0o600 });
  return relay;
}

/** From now on, notes each thing that the page says at once of its state, its claims and its findings. */
export async function recordStates(page) {
  await page.evaluate(() => {
    const read = () =>
      [".source .pill", ".tally", ".list-buttons"].map((part) => document.querySelector(part)?.textContent);
    window.states = [read()];
    new MutationObserver(() => window.states.push(read())).observe(document.body, {
      subtree: true,
      childList: true,
      characterData: true,
    });
  });
  return () => page.evaluate(() => window.states.map(([state, tally, findings]) => ({ state, tally, findings })));
}
