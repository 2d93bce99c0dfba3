import type { Readable, Writable } from "node:stream";
import type { Pod } from "./objects.js";

export interface ExecRequest {
  pod: Pod;
  container: string;
  command: string[];
  tty: boolean;
}

/** A command running in a pod. Under a terminal, all of its output comes on `stdout`. */
export interface ExecSession {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves once the command has ended and its output has been read. */
  exitCode: Promise<number>;
  resize(size: { columns: number; rows: number }): void;
  kill(): void;
}

/** Rejects with a `StatusError` when the command cannot be started. */
export type Exec = (request: ExecRequest) => Promise<ExecSession>;
