export interface Silence {
  /** Starts the count again. */
  heard(): void;
  stop(): void;
}

/**
 * Calls `onSilent` when nothing has been heard for so many seconds. It counts ticks and not the clock, so that a process
 * which was too busy to listen does not blame the other side.
 */
export function awaitSilence(seconds: number, onSilent: () => void): Silence {
  let ticks = 0;
  const timer = setInterval(() => ++ticks === seconds && onSilent(), 1000).unref();
  return {
    heard() {
      ticks = 0;
    },
    stop: () => clearInterval(timer),
  };
}
