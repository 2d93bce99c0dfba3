import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readFile, rm } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { replaceFile } from "../files/durable.js";
import { hasCode, messageOf, UserError } from "../kube/errors.js";
import type { Machine } from "../node/machines.js";
import type { Credentials } from "./credentials.js";

/** The layout of a data directory, and of everything in it. See docs/data-directory.md. */
export const FORMAT = 1;

/** What a cluster knows that its API does not hold. */
export interface ClusterState {
  /** False until the first start has finished, so that one cut short is done again. */
  initialised: boolean;
  /** How far the clock has been pushed ahead of the system's. */
  clockOffsetMs: number;
  machines: Machine[];
  standIns: string[];
  /** Whether it began as a saved cluster, whose ConfigMaps and Secrets may have been left out. */
  restored: boolean;
  credentials?: Credentials;
  port?: number;
}

export const NEW_STATE: ClusterState = {
  initialised: false,
  clockOffsetMs: 0,
  machines: [],
  standIns: [],
  restored: false,
};
const STATE_FILE = "stowage.json";
const RUNNING_FILE = "running.json";
const OWN_FOLDERS = ["store", "disks", "nodes", "shares"];

async function readJson(path: string): Promise<Record<string, unknown> | undefined> {
  try {
    return Object(JSON.parse(await readFile(path, "utf8")));
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    if (hasCode(error, "ENOTDIR")) throw new UserError(`${join(path, "..")} is not a folder`);
    // A parser's message can quote the file, which holds the cluster's key.
    throw new UserError(
      `${path} ${error instanceof SyntaxError ? "is damaged: it is not JSON" : `cannot be read: ${messageOf(error)}`}`,
    );
  }
}

async function answersOn(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  const answered = await once(socket, "connect").then(
    () => true,
    () => false,
  );
  socket.destroy();
  return answered;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

/** The folder in which a cluster keeps itself. Nothing is written to it until every check has passed. */
export class DataDirectory {
  readonly kubeconfig: string;
  readonly store: string;
  private saving: Promise<unknown> = Promise.resolve();

  constructor(readonly path: string) {
    this.kubeconfig = join(path, "kubeconfig");
    this.store = join(path, "store");
  }

  /** The store's lock has the last word; asking first leaves a running cluster's files untouched. */
  async checkUnused(): Promise<void> {
    const { pid, port } = (await readJson(join(this.path, RUNNING_FILE)).catch(() => undefined)) ?? {};
    if (typeof pid === "number" && typeof port === "number" && isAlive(pid) && (await answersOn(port))) {
      throw new UserError(
        `${this.path} is in use by a cluster that is already running (process ${pid}); stop it, or choose another --dir`,
      );
    }
  }

  async readState(): Promise<ClusterState> {
    const file = join(this.path, STATE_FILE);
    const { format, ...state } = (await readJson(file)) ?? { format: "none" };
    if (format === "none") {
      const stray = OWN_FOLDERS.find((name) => existsSync(join(this.path, name)));
      if (stray)
        throw new UserError(
          `${this.path} has a "${stray}" but no ${STATE_FILE}, so it is damaged or not Stowage's; choose another --dir`,
        );
      return NEW_STATE;
    }
    if (typeof format === "number" && format > FORMAT) {
      throw new UserError(
        `${this.path} was written by a newer Stowage, in format ${format}; this one reads format ${FORMAT}. Upgrade Stowage to open it`,
      );
    }
    if (format !== FORMAT || !Array.isArray(state.machines))
      throw new UserError(`${file} is damaged: it lacks its format or its nodes`);
    if (state.initialised && !existsSync(join(this.store, "CURRENT"))) {
      throw new UserError(
        `the store in ${this.store} is missing or damaged; the cluster's disks have not been touched`,
      );
    }
    return { ...NEW_STATE, ...state };
  }

  async create(): Promise<void> {
    await mkdir(this.path, { recursive: true, mode: 0o700 }).catch((error) => {
      throw new UserError(`cannot make the folder ${this.path}: ${messageOf(error)}`);
    });
  }

  /** Saves are done one at a time, in the order in which they were asked for. */
  saveState(state: ClusterState): Promise<void> {
    const text = `${JSON.stringify({ format: FORMAT, ...state }, null, 2)}\n`;
    const saved = this.saving.then(() => replaceFile(join(this.path, STATE_FILE), text));
    this.saving = saved.catch(() => {});
    return saved;
  }

  async announce(port: number, kubeconfig: string): Promise<void> {
    await replaceFile(join(this.path, RUNNING_FILE), JSON.stringify({ pid: process.pid, port }), { durable: false });
    await replaceFile(this.kubeconfig, kubeconfig, { durable: false });
  }

  withdraw(): Promise<void> {
    return rm(join(this.path, RUNNING_FILE), { force: true });
  }
}
