import type { Settings } from '../model/settings.js';
import type { Clock } from '../runtime/clock.js';
import { backoffMs } from '../util/backoff.js';

interface Backoff {
  readonly failures: number;
  readonly until: number;
  readonly refused: boolean;
}

/** A gang's record outlives its pods, because after a rollback its owner makes them all again. */
const MEMORY_MS = 600_000;
const STALE_MS = 50;

/** Which pods and gangs have had a commit fail, by pod UID or gang id. */
export class Backoffs {
  readonly #clock: Clock;
  readonly #settings: Settings;
  /** Oldest first. */
  readonly #records = new Map<string, Backoff>();

  constructor(clock: Clock, settings: Settings) {
    this.#clock = clock;
    this.#settings = settings;
  }

  until(name: string): number {
    return this.#records.get(name)?.until ?? 0;
  }

  wasRefused(name: string): boolean {
    return this.#records.get(name)?.refused ?? false;
  }

  /** A plan that was merely stale is tried again sooner than one that was refused. */
  failed(name: string, refused: boolean): void {
    const now = this.#clock.now();
    const { backoffInitialMs, backoffMaxMs } = this.#settings;
    const before = this.#records.get(name);
    const failures = refused && !before?.refused ? 0 : (before?.failures ?? 0);
    const delay = backoffMs(failures, refused ? backoffInitialMs : STALE_MS, backoffMaxMs);
    this.#records.delete(name);
    this.#records.set(name, {
      failures: failures + 1,
      until: now + delay,
      refused: refused || (before?.refused ?? false),
    });
    for (const [old, { until }] of this.#records) {
      if (until + MEMORY_MS > now) break;
      this.#records.delete(old);
    }
  }

  succeeded(name: string): void {
    this.#records.delete(name);
  }
}
