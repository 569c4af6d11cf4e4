import type { Cache } from '../cache/cache.js';
import type { Gang } from '../cache/gang.js';
import { describeGang } from '../model/group.js';
import type { Effects } from './effects.js';
import type { Evictions } from './evictions.js';

/** Evicts the rest of a gang that has stayed below its minimum for `shortGangTimeout`, so that its owner starts afresh. */
export class ShortGangs {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #evictions: Evictions;
  readonly #cancelTimers = new Map<Gang, () => void>();
  readonly #due = new Set<Gang>();

  constructor(effects: Effects, cache: Cache, evictions: Evictions) {
    this.#effects = effects;
    this.#cache = cache;
    this.#evictions = evictions;
  }

  /** Call it for each gang whose members have changed. A new leader starts every clock afresh. */
  review(gang: Gang): void {
    const timeoutMs = this.#timeoutOf(gang);
    if (timeoutMs === undefined) {
      this.#cancelTimers.get(gang)?.();
      this.#cancelTimers.delete(gang);
    } else if (!this.#cancelTimers.has(gang)) {
      this.#cancelTimers.set(
        gang,
        this.#effects.loop.later(timeoutMs, () => void this.#due.add(gang)),
      );
    }
  }

  /** Call it in a leader's round, so that nothing is evicted on a stale view. */
  evictDue(): void {
    for (const gang of this.#due) {
      this.#cancelTimers.delete(gang);
      const timeoutMs = this.#timeoutOf(gang);
      if (timeoutMs === undefined) continue;
      const live = gang.members('bound', 'running');
      const why = `gang ${describeGang(gang.id)} has been below its minimum for the shortGangTimeout of ${timeoutMs / 1000}s`;
      this.#evictions.remove(live, `${live[0]!.schedulerName}: ${why}`);
    }
    this.#due.clear();
  }

  /** Undefined unless the gang is short, and its profile has a timeout. */
  #timeoutOf(gang: Gang): number | undefined {
    const timeoutMs = gang.anyMember && this.#cache.profiles.get(gang.anyMember.schedulerName)?.shortGangTimeoutMs;
    return timeoutMs && gang.isShort ? timeoutMs : undefined;
  }
}
