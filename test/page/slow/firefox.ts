import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { onTestFinished } from "vitest";
import WebSocket from "ws";
import { FIREFOX } from "../../../tools/programs.js";
import { scratchFolder } from "../../support/processes.js";

/** A tab of a stock Firefox, over WebDriver BiDi. Playwright sends commands that only its own build of Firefox knows. */
export async function openFirefox() {
  const words = ["--headless", "--remote-debugging-port=0", "--profile", await scratchFolder()];
  const child = spawn(FIREFOX.name, words, { stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  onTestFinished(async () => void (child.kill("SIGKILL") && (await exited)));
  let address: string | undefined;
  for await (const [output] of on(child.stderr, "data", { close: ["end"] })) {
    address = /ws:\/\/127\.0\.0\.1:\d+/.exec(String(output))?.[0];
    if (address) break;
  }
  const socket = new WebSocket(`${address}/session`);
  await once(socket, "open");
  const answers = new Map();
  const faults = [];
  socket.on("error", () => {});
  socket.on("message", (data) => {
    const message = JSON.parse(String(data));
    if (message.params?.type === "javascript") faults.push(message.params.text);
    answers.get(message.id)?.(message);
  });
  const send = async (method, params) => {
    const id = answers.size;
    const answer = new Promise((resolve) => answers.set(id, resolve));
    socket.send(JSON.stringify({ id, method, params }));
    const { result, error, message } = await answer;
    if (error || result.exceptionDetails) throw new Error(`${method}: ${message ?? result.exceptionDetails.text}`);
    return result;
  };
  await send("session.new", { capabilities: {} });
  const { context } = await send("browsingContext.create", { type: "tab" });
  await send("session.subscribe", { events: ["log.entryAdded"], contexts: [context] });
  const script = (expression) => send("script.evaluate", { expression, target: { context }, awaitPromise: true });
  return {
    faults,
    script,
    goto: (url) => send("browsingContext.navigate", { context, url, wait: "complete" }),
    resize: (width) => send("browsingContext.setViewport", { context, viewport: { width, height: 768 } }),
    async evaluate(work, given = undefined) {
      const { result } = await script(`(async () => JSON.stringify(await (${work})(${JSON.stringify(given)})))()`);
      return result.value && JSON.parse(result.value);
    },
    /** Takes the key's code in WebDriver. */
    press(value) {
      const actions = ["keyDown", "keyUp"].map((type) => ({ type, value }));
      return send("input.performActions", { context, actions: [{ type: "key", id: "keys", actions }] });
    },
  };
}
