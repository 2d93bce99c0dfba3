import { execFile } from "node:child_process";

export interface RunOptions {
  env?: NodeJS.ProcessEnv;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** For work that must not be cut short, such as a file system check. */
export const UNHURRIED: RunOptions = { timeoutMs: Number.POSITIVE_INFINITY };

export class ProgramError extends Error {
  override name = "ProgramError";

  /** There is no exit code if the program was killed or never started. */
  constructor(
    message: string,
    readonly exitCode: number | undefined,
    readonly stderr: string,
  ) {
    super(message);
  }
}

export function exitedWith(error: unknown, ...codes: number[]): error is ProgramError {
  return error instanceof ProgramError && error.exitCode !== undefined && codes.includes(error.exitCode);
}

/** For `catch`: turns these exit codes into undefined. */
export function tolerate(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (exitedWith(error, ...codes)) return undefined;
    throw error;
  };
}

export function lastLines(output: string): string {
  return output.trim().split("\n").slice(-3).join("; ").slice(-600);
}

/** Resolves with the standard output. A timeout rejects at once, even if the program is stuck in the kernel. */
export function run(
  program: string,
  args: string[],
  { env, timeoutMs = 60_000, signal }: RunOptions = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const fail = (why: string, exitCode?: number, stderr = ""): void =>
      reject(new ProgramError(`${[program, ...args].join(" ")}: ${why}`, exitCode, stderr));
    const options = { env: { ...process.env, LC_ALL: "C", TZ: "UTC", ...env }, maxBuffer: 256 << 20 };
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
      if (!error) resolve(stdout);
      else if (error.code === "ENOENT") fail(`${program} is not installed`);
      else if (typeof error.code !== "number") fail(error.signal ? `ended by ${error.signal}` : error.message);
      else fail(lastLines(stderr || stdout) || `exit status ${error.code}`, error.code, stderr);
    });
    child.stdin?.end();
    const giveUp = (): void => {
      child.kill("SIGKILL");
      fail(signal?.aborted ? "no longer needed" : `no answer in ${timeoutMs / 1000} s`);
    };
    const timer = Number.isFinite(timeoutMs) ? setTimeout(giveUp, timeoutMs) : undefined;
    signal?.addEventListener("abort", giveUp);
  });
}
