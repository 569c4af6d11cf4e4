import type { Pod } from '../../model/types.js';
import { compareUnits, type Unit } from '../../model/unit.js';
import type { Cache } from '../cache.js';
import { addDemand, type Excess, type QuotaDemand } from './limits.js';
import { amountOf, type Queue } from './queue.js';
import type { QuotaPart } from './usage.js';

export interface Demand {
  readonly unit: Unit;
  readonly quota: readonly QuotaPart[];
}

/**
 * What the `Unschedulable` units under a cap ask an autoscaler for. It keeps no room from anyone, and only decides
 * reasons: nodes must not be bought for more pods than the cap would let start.
 */
export class Demands {
  readonly #cache: Cache;
  readonly #byKey = new Map<string, Demand>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  all(): Iterable<Demand> {
    return this.#byKey.values();
  }

  /** Sets or deletes a unit's demand, and returns the one before. */
  put(key: string, after: Demand | undefined): Demand | undefined {
    const { usage } = this.#cache.quotas;
    const before = this.#byKey.get(key);
    if (before) usage.book(before.quota, 'demanded', -1);
    if (after) usage.book(after.quota, 'demanded', 1);
    if (after) this.#byKey.set(key, after);
    else if (before) this.#byKey.delete(key);
    return before;
  }

  /** A cap that these pods of the unit would pass, under the present view, if the units ahead of it got their nodes. */
  excess(unit: Unit, pods: readonly Pod[]): Excess | undefined {
    const { quotas, reservations } = this.#cache;
    const beside = (demanded: (queue: Queue) => Queue['demanded'] | undefined): Excess | undefined =>
      quotas
        .excess(pods, (queue, name) =>
          [queue.used, queue.withheld, demanded(queue)].reduce((sum, one) => sum + amountOf(one, name), 0n),
        )
        .find(({ queue, guaranteed }) => queue.parent && guaranteed === 0n);
    const limit = beside(({ demanded }) => demanded);
    if (!limit) return undefined;
    const ahead: QuotaDemand = new Map();
    for (const [key, { unit: other, quota }] of this.#byKey) {
      if (key === unit.key || compareUnits(other, unit) > 0 || reservations.withheld.has(reservations.get(key)!))
        continue;
      for (const { named, namespace, room } of quota)
        addDemand(ahead, quotas.usage.route(named, namespace).chain, room);
    }
    return beside((queue) => ahead.get(queue));
  }
}
