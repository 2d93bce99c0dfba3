import { type Context, createContext, Script } from "node:vm";

let runner: { script: Script; context: Context } | undefined;

/** Runs work that changes nothing shared, and says whether it ended in time. Only this can stop a regular expression. */
export function finishesWithin(timeoutMs: number, work: () => void): boolean {
  runner ??= { script: new Script("work()"), context: createContext() };
  const { script, context } = runner;
  context.work = work;
  try {
    script.runInContext(context, { timeout: timeoutMs });
    return true;
  } catch (error) {
    // The error belongs to the other context, so it is no instance of this one's Error.
    if ((error as { code?: string }).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  } finally {
    context.work = undefined;
  }
}
