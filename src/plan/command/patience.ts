import type { Call } from "../../apiserver/http/call.js";

/** Tells a command that is waiting on an idle fork from one that is at work. Times are the machine's own. */
export class Patience {
  private readonly seen = new Set<string>();
  private progressAtMs = performance.now();
  /** What it has been watching, polling or retrying since it last got anywhere. */
  private awaited: { call: Call; refusal?: string } | undefined;
  private inHand = 0;

  get waitingFor(): { call: Call; refusal?: string } | undefined {
    return this.inHand === 0 ? this.awaited : undefined;
  }

  get quietForMs(): number {
    return performance.now() - this.progressAtMs;
  }

  begin(): void {
    this.inHand++;
  }

  end(call: Call, { changedSomething, refusal }: { changedSomething: boolean; refusal?: string }): void {
    this.inHand--;
    const { request } = call;
    const signature = `${request.method} ${request.path} ${call.text("fieldSelector")} ${call.flag("watch")}`;
    const isRepeat = this.seen.has(signature);
    this.seen.add(signature);
    if (changedSomething || !isRepeat) this.progress();
    const waits = call.flag("watch") || refusal !== undefined || (isRepeat && request.method === "GET");
    if (changedSomething) this.awaited = undefined;
    else if (waits) this.awaited = { call, refusal: refusal ?? this.awaited?.refusal };
  }

  progress(): void {
    this.progressAtMs = performance.now();
  }
}
