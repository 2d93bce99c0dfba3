import { Dice } from "./dice.js";

export interface Message {
  /** True while it must wait, as behind a stalled watch or for a paused process. */
  isHeld?(): boolean;
  deliver(): void;
}

/** Two leaders with different views can overwrite each other for ever, as in Kubernetes. */
const MOST_DELIVERIES = 1000;

/** Resolves once every promise job has run, without a turn of the event loop, whose timers no seed fixes. */
function jobsDone(): Promise<void> {
  return new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
}

/** All that is on its way: requests, answers, watch events and controllers' turns. Dice choose what arrives next. */
export class Wire {
  dice = new Dice(0);
  /** Counts deliveries and users' acts, and so orders all that happens. */
  tick = 0;
  private readonly pending: Message[] = [];

  get isEmpty(): boolean {
    return this.pending.length === 0;
  }

  send(message: Message): void {
    this.pending.push(message);
  }

  /** Delivers this many messages, or all that can be delivered. */
  async flow(count = MOST_DELIVERIES): Promise<void> {
    await jobsDone();
    for (let delivered = 0; delivered < count; delivered++) {
      const message = this.take();
      if (!message) return;
      this.tick++;
      message.deliver();
      await new Promise(process.nextTick);
    }
  }

  private take(): Message | undefined {
    const { pending } = this;
    const first = Math.floor(this.dice.fraction() * pending.length);
    for (let offset = 0; offset < pending.length; offset++) {
      const index = (first + offset) % pending.length;
      const message = pending[index];
      if (message.isHeld?.()) continue;
      pending[index] = pending[pending.length - 1];
      pending.pop();
      return message;
    }
    return undefined;
  }
}
