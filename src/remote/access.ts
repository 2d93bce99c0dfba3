import { isDeepStrictEqual } from "node:util";
import { messageOf, UserError } from "../kube/errors.js";
import { type Credentials, readCredentials } from "./credentials.js";
import type { Target } from "./kubeconfig.js";
import { Transport } from "./transport.js";

/** Credentials, and the connections that present their certificate. */
export interface Pass extends Credentials {
  transport: Transport;
}

/** Keeps a target's credentials until they expire or are refused. However many requests wait, a plugin runs once. */
export class Access {
  private held?: Pass;
  private renewal?: Promise<Pass>;
  private transport?: Transport;

  constructor(private readonly target: Target) {}

  async pass(): Promise<Pass> {
    if (this.held && Date.now() < this.held.expiresMs) return this.held;
    this.renewal ??= this.renew().finally(() => {
      this.renewal = undefined;
    });
    return this.renewal;
  }

  /** A late refusal of earlier credentials says nothing of the present ones. */
  refused(pass: Pass): void {
    if (this.held === pass) this.held = undefined;
  }

  closeIdle(): void {
    this.transport?.closeIdle();
  }

  close(): void {
    this.transport?.close();
  }

  private async renew(): Promise<Pass> {
    const { server, cluster, context } = this.target;
    try {
      const credentials = await readCredentials(this.target);
      if (!this.transport || !isDeepStrictEqual(this.transport.keyPair, credentials.keyPair)) {
        const fresh = new Transport(new URL(server), cluster, credentials.keyPair);
        this.transport?.retire();
        this.transport = fresh;
      }
      this.held = { ...credentials, transport: this.transport };
      return this.held;
    } catch (error) {
      throw new UserError(`cannot use context "${context}": ${messageOf(error).trim()}`);
    }
  }
}
