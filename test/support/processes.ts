import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { removeTree } from "../../src/files/trees.js";

/** A folder that goes when the test ends. Concurrent tests pass their own `onTestFinished`. */
export async function scratchFolder(whenFinished = onTestFinished) {
  const folder = await mkdtemp(join(tmpdir(), "stowage-test-"));
  whenFinished(() => removeTree(folder));
  return folder;
}

/** Runs a program to its end, whatever its status. */
export async function run(file, words, { env = {}, input = "", cwd = undefined } = {}) {
  const child = spawn(file, words, { env: { ...process.env, ...env }, cwd });
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { status, stdout, stderr };
}

/** Makes a function that runs a client against one cluster, gives its output, and throws if it fails. */
export function clientFor(file, kubeconfig) {
  const home = join(kubeconfig, "..", "client-home");
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: home, HELM_CACHE_HOME: home, HELM_CONFIG_HOME: home };
  const attempt = (words, input = "") => run(file, words, { env, input });
  const client = async (...words) => {
    const { status, stdout, stderr } = await attempt(words);
    if (status !== 0) throw new Error(`${file} ${words.join(" ")} exited with ${status}: ${stderr}`);
    return stdout.trim();
  };
  return Object.assign(client, { attempt });
}

/** Starts `stowage up`, and resolves once it says that it is up. It is killed when the test ends. */
export async function stowageUp(folder, ...flags) {
  const child = spawn("stowage", ["up", "--dir", folder, ...flags], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async (signal) => {
    child.kill(signal);
    return (await exited)[0];
  };
  onTestFinished(() => stop("SIGKILL"));
  const [banner] = await Promise.race([
    once(child.stdout, "data"),
    exited.then(() => Promise.reject(new Error("stowage up ended"))),
  ]);
  const kubeconfig = join(folder, "kubeconfig");
  return {
    banner: String(banner),
    stop,
    signal: (name) => child.kill(name),
    kubectl: clientFor("kubectl", kubeconfig),
    stowage: clientFor("stowage", kubeconfig),
  };
}
