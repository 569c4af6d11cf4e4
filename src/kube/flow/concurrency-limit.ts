/** Priority and Fairness doubles its Retry-After once it refuses three calls a second, so probes are rarer than that. */
const PROBE_MS = 500;
/** After this long without a refusal, the limit returns to its maximum at once. */
const MEMORY_MS = 30_000;

/**
 * How many calls a server that sheds load takes at once. Each refusal takes one off, so a burst that was too large
 * leaves the number that got in. While none is refused it grows back, by steps that double.
 */
export class ConcurrencyLimit {
  #calls: number;
  #step = 1;
  #restsUntil = -Infinity;
  #growsAt = -Infinity;

  constructor(private readonly most: number) {
    this.#calls = most;
  }

  get isReduced(): boolean {
    return this.#calls < this.most;
  }

  get isLeast(): boolean {
    return this.#calls === 1;
  }

  at(now: number): number {
    return now < this.#restsUntil ? 0 : this.#calls;
  }

  refused(now: number, most = Infinity): void {
    this.#calls = Math.max(1, Math.min(most, this.#calls - 1));
    this.#step = 1;
    this.#growsAt = Math.max(this.#growsAt, now + PROBE_MS);
  }

  /** Allows no call before `until`. The limit does not grow meanwhile, since nothing has tested the server. */
  rest(until: number): void {
    this.#restsUntil = Math.max(this.#restsUntil, until);
    this.#growsAt = this.#restsUntil + PROBE_MS;
  }

  admitted(now: number): void {
    if (now < this.#growsAt) return;
    this.#calls = now - this.#growsAt > MEMORY_MS ? this.most : Math.min(this.most, this.#calls + this.#step);
    this.#step *= 2;
    this.#growsAt = now + PROBE_MS;
  }
}
