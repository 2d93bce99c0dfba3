import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { CHROMIUM, PROGRAMS_FOLDER, provide } from "./programs.js";

/** The browser in $CHROMIUM or on the PATH. For root, Debian's is installed if there is none. */
export function findBrowser(): string {
  if (process.env.CHROMIUM) return process.env.CHROMIUM;
  if (provide([CHROMIUM]).length > 0)
    throw new Error("Please install Chromium, or set CHROMIUM to the path of a Chromium or Chrome.");
  return join(PROGRAMS_FOLDER, CHROMIUM.name);
}

export function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: findBrowser(), args: ["--disable-gpu", "--disable-quic"] });
}

/** Starts the built `stowage ui`, and gives the address on its first line. */
export async function stowageUi(...flags: string[]): Promise<{ address: string; pid?: number; stop(): void }> {
  const words = [join(import.meta.dirname, "../dist/stowage.js"), "ui", ...flags];
  const child = spawn(process.execPath, words, { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(child, "exit").then(() => Promise.reject(new Error("stowage ui ended")));
  const [output] = await Promise.race([once(child.stdout, "data"), ended]);
  return { address: String(output).split("\n")[0] ?? "", pid: child.pid, stop: () => void child.kill() };
}
