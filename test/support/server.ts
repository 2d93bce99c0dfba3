import { spawn } from "node:child_process";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { loadTarget } from "../../src/remote/kubeconfig.js";

export const CLI = join(import.meta.dirname, "../../dist/stowage.js");

/** A client that retries nothing, so that each answer, and each lack of one, is the server's. */
export function plainClient(kubeconfig) {
  const { server, cluster, user } = loadTarget({ kubeconfig });
  const agent = new Agent({ keepAlive: true, ca: atob(cluster["certificate-authority-data"]) });
  const open = (method, path, body?, type = "application/json") =>
    new Promise<IncomingMessage>((resolve, reject) => {
      const headers = { authorization: `Bearer ${user.token}`, "content-type": type };
      const isRaw = body === undefined || typeof body === "string" || body instanceof Uint8Array;
      request(server + path, { method, agent, headers }, resolve)
        .on("error", reject)
        .end(isRaw ? body : JSON.stringify(body));
    });
  const send = async (method, path, body?, type?) => {
    const response = await open(method, path, body, type);
    return { code: response.statusCode, body: JSON.parse((await text(response)) || "null") };
  };
  /** The events of a watch, until it ends or its connection breaks. */
  async function* eventsOf(response) {
    let partial = "";
    try {
      for await (const chunk of response.setEncoding("utf8")) {
        const lines = (partial + chunk).split("\n");
        partial = lines.pop();
        for (const line of lines) yield JSON.parse(line);
      }
    } catch (error) {
      if (error.code !== "ECONNRESET") throw error;
    }
  }
  return { open, send, eventsOf, close: () => agent.destroy() };
}

/** Starts `stowage up`, perhaps under another program. `ready` gives a client. It is killed when the test ends. */
export function spawnUp(folder, { under = [], nodeFlags = [] } = {}) {
  const [file, ...words] = [...under, process.execPath, ...nodeFlags, CLI, "up", "--dir", folder];
  const child = spawn(file, words, { stdio: ["ignore", "pipe", "pipe"] });
  const errors = text(child.stderr);
  const closed = once(child, "close");
  const kill = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  onTestFinished(kill);
  const isUp = Promise.race([once(child.stdout, "data").then(() => true), closed.then(() => false)]);
  const ready = async (kubeconfig = join(folder, "kubeconfig")) => {
    if (!(await isUp)) throw new Error(`stowage up ended: ${await errors}`);
    child.stdout.resume();
    return plainClient(kubeconfig);
  };
  return { child, ready, kill, errors };
}
