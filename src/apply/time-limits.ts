import type { Cache } from '../cache/cache.js';
import { goingWith, hasOverstayed } from '../cycle/overstays.js';
import { TIME_LIMIT } from '../model/time.js';
import type { Pod } from '../model/types.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import type { Effects } from './effects.js';
import type { Evictions } from './evictions.js';

/** Acts when a pod overstays: under `order: shortest` it is evicted, and otherwise the holders get another turn. */
export class LimitTimers {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #queue: SchedulingQueue;
  readonly #evictions: Evictions;
  readonly #timers = new Map<string, { readonly at: number; readonly cancel: () => void }>();
  readonly #due = new Set<string>();

  constructor(effects: Effects, cache: Cache, queue: SchedulingQueue, evictions: Evictions) {
    this.#effects = effects;
    this.#cache = cache;
    this.#queue = queue;
    this.#evictions = evictions;
    cache.events.on('pod', (after, before) => this.#follow((after ?? before)!));
  }

  /** Call it in a leader's round, so that nothing is evicted on a stale view. */
  review(): void {
    const cache = this.#cache;
    for (const uid of this.#due) {
      const pod = cache.ledger.podInfo(uid)?.pod;
      const gang = pod && cache.gangs.of(pod);
      if (gang?.committing || gang?.unfinished) continue;
      this.#due.delete(uid);
      if (!pod || cache.pods.leaving.has(uid)) continue;
      const going = hasOverstayed(cache, pod) ? goingWith(cache, pod) : [];
      if (going.length === 0) cache.events.emit('limitPassed');
      else if (cache.profileOf(pod).order === 'shortest')
        this.#evictions.remove(going, `${pod.schedulerName}: pod ${pod.name} has reached its ${TIME_LIMIT}`);
      else for (const { key } of cache.reservations.holds) this.#queue.activate(key);
    }
  }

  #follow(pod: Pod): void {
    const { ledger, timeLimits, clock } = this.#cache;
    const { uid } = pod;
    const at =
      pod.nodeName && ledger.podInfo(uid) ? (timeLimits.evictAfter(pod) ?? timeLimits.statedEnd(pod)) : undefined;
    const timer = this.#timers.get(uid);
    if (timer?.at === at) return;
    timer?.cancel();
    this.#due.delete(uid);
    if (at === undefined) this.#timers.delete(uid);
    else
      this.#timers.set(uid, { at, cancel: this.#effects.loop.later(at - clock.now(), () => void this.#due.add(uid)) });
  }
}
