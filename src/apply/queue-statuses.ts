import { isDeepStrictEqual } from 'node:util';
import type { Cache } from '../cache/cache.js';
import { addTo, type Amounts } from '../cache/quota/queue.js';
import { QUEUE_GATE } from '../model/dialects/volcano.js';
import type { Pod, Resources } from '../model/types.js';
import type { AllocatedChange } from '../report/volcano-queues.js';
import type { Effects } from './effects.js';

/** Each queue is written at most this often, however fast pods come and go. */
const GATHER_MS = 5000;

/** Does for Volcano's Queues what its scheduler would: makes the default ones, lifts their gates, and keeps `status.allocated` current. */
export class QueueStatuses {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #gated = new Map<string, Pod>();
  #served = false;
  #state: 'current' | 'stale' | 'gathering' | 'due' = 'stale';

  constructor(effects: Effects, cache: Cache) {
    this.#effects = effects;
    this.#cache = cache;
    cache.events.on('pod', (after, before) => {
      if (!after?.gates.includes(QUEUE_GATE)) this.#gated.delete((after ?? before)!.uid);
      else if (!before && cache.profiles.get(after.schedulerName)?.standsInForVolcano)
        this.#gated.set(after.uid, after);
    });
    for (const event of ['assignedPod', 'queue', 'group'] as const)
      cache.events.on(event, () => this.#state === 'current' && (this.#state = 'stale'));
  }

  flush(): void {
    const { reporter, loop } = this.#effects;
    const { items, availability } = this.#cache.quotas.stores.volcanoQueue;
    for (const pod of this.#gated.values()) reporter.liftQueueGate(pod);
    this.#gated.clear();
    const served = availability === 'ready';
    if (served && !this.#served) reporter.ensureVolcanoQueues();
    this.#served = served;
    if (!served) return;

    if (this.#state === 'stale') {
      this.#state = 'gathering';
      loop.later(GATHER_MS, () => void (this.#state = 'due'));
    } else if (this.#state === 'due') {
      this.#state = 'current';
      const changes = new Map<string, AllocatedChange>();
      for (const { id, name, allocated = new Map<string, bigint>() } of items.values()) {
        const used = this.#usedBy(id);
        if (!isDeepStrictEqual(used, new Map([...allocated].filter(([, amount]) => amount > 0n))))
          changes.set(name, { from: allocated, to: used });
      }
      reporter.allocated(changes);
    }
  }

  #usedBy(id: string): Resources {
    const { tree } = this.#cache.quotas.usage;
    const used: Amounts = new Map(tree.get(id)?.used);
    // The others are below `root`, though nothing is charged to its object for them.
    for (const child of id === 'volcanoQueue/root' ? tree.root.children : [])
      if (child.spec.id !== id && child.spec.id.startsWith('volcanoQueue/')) addTo(used, child.used);
    return used;
  }
}
