/** Counts work in hand, so that one can wait for there to be none. */
export class Activity {
  private inHand = 0;
  private waiters: (() => void)[] = [];

  begin(): void {
    this.inHand++;
  }

  end(): void {
    if (--this.inHand > 0) return;
    for (const waiter of this.waiters.splice(0)) waiter();
  }

  /** Leaves counted work out of the count for as long as it waits for something that may never come. */
  async suspend<T>(wait: Promise<T>): Promise<T> {
    this.end();
    try {
      return await wait;
    } finally {
      this.begin();
    }
  }

  async idle(): Promise<void> {
    // Work that a timer has just released is counted only after a few promise jobs.
    await new Promise((resolve) => setImmediate(resolve));
    while (this.inHand > 0) await new Promise<void>((resolve) => this.waiters.push(resolve));
  }
}
