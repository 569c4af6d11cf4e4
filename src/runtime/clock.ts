/** Time is handed in, so that the embedded cluster can run the scheduler under a virtual clock. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls `callback` once. With a delay of 0 that is as soon as pending I/O has had its turn. Returns a cancel. */
  after(delayMs: number, callback: () => void): () => void;
}

/** About 25 days. Node would fire a longer timer at once. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  after(delayMs, callback) {
    if (delayMs <= 0) {
      const immediate = setImmediate(callback);
      return () => clearImmediate(immediate);
    }
    let timeout: NodeJS.Timeout;
    const wait = (leftMs: number): void => {
      const next = leftMs > LONGEST_TIMEOUT_MS ? (): void => wait(leftMs - LONGEST_TIMEOUT_MS) : callback;
      timeout = setTimeout(next, Math.min(leftMs, LONGEST_TIMEOUT_MS));
    };
    wait(delayMs);
    return () => clearTimeout(timeout);
  },
};

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}
