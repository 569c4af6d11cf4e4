// How much of their limits jobs have lately used. It is kept in memory only, and relearned after a failover.
import type { Cache } from '../cache/cache.js';
import { isLive } from '../model/pod.js';
import { NONE } from '../model/raw.js';

const REMEMBERED = 64;
const FEWEST = 3;

/** Limits within a factor of about 1.4 are taken to be alike. */
const classOf = (limitMs: number): number => Math.round(2 * Math.log2(limitMs));

export class RunTimes {
  /** Fractions of the limit, by class: in order of arrival, and sorted. */
  readonly #fractions = new Map<number, { readonly recent: number[]; sorted: number[] }>();

  learnFrom({ events, gangs, clock }: Cache): void {
    events.on('pod', (after, before) => {
      const limitMs = before?.shape.runMs;
      if (!limitMs || !before.startedAt || !isLive(before) || before.disruption || (after && isLive(after))) return;
      if (gangs.of(before)?.live) return;
      const known = this.#fractions.get(classOf(limitMs)) ?? { recent: [], sorted: [] };
      if (known.recent.push(Math.min(1, (clock.now() - before.startedAt) / limitMs)) > REMEMBERED) known.recent.shift();
      known.sorted = known.recent.toSorted((a, b) => a - b);
      this.#fractions.set(classOf(limitMs), known);
    });
  }

  /** A quantile of how long the jobs that outlasted `elapsedMs` ran. With too few to go by, any time is as likely. */
  quantile(limitMs: number, elapsedMs: number, share: number): number {
    const { sorted = NONE } = this.#fractions.get(classOf(limitMs)) ?? {};
    const from = sorted.findIndex((fraction) => fraction * limitMs > elapsedMs);
    if (from < 0 || sorted.length - from < FEWEST) return elapsedMs + (limitMs - elapsedMs) * share;
    return limitMs * sorted[from + Math.floor(share * (sorted.length - from))]!;
  }
}
