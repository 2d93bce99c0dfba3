/** A problem that the user can mend. Commands print its message alone, with no stack. */
export class UserError extends Error {
  override name = "UserError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system or library error carries one of these codes, such as "ENOENT". */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** Stops the work at hand when something that the code relies on is false. */
export function invariant(holds: unknown, promise: string): asserts holds {
  if (!holds) throw new Error(`broken invariant: ${promise}`);
}
