import { isDeepStrictEqual } from 'node:util';
import type { Cache } from '../cache/cache.js';
import { type Claimant, divide } from '../cache/quota/division.js';
import { amountOf, type Amounts, larger, largerOf, type Queue, smaller } from '../cache/quota/queue.js';
import { NON_PREEMPTIBLE, type QueueTree } from '../cache/quota/queue-tree.js';
import type { QuotaPart } from '../cache/quota/usage.js';
import type { Reservation } from '../cache/reservations.js';
import { NO_RESOURCES } from '../model/quantity.js';
import type { Unit } from '../model/unit.js';
import { chargedFor } from '../plan/later-members.js';

/** Queues of the other dialects divide what is left alongside the KAI queues that set no priority. */
const KAI_DEFAULT_PRIORITY = 100;

/** What is divided leaves out the nodes that cannot take pods, and so does the use that it is set against. */
const usableUse = ({ used, stranded }: Queue, name: string): bigint => amountOf(used, name) - amountOf(stranded, name);

/** Keeps each queue's fair share in step with weights, caps and demand. */
export class FairShares {
  readonly #cache: Cache;
  readonly #volcanoReclaims: boolean;
  readonly #waiting = new Map<string, { readonly source: Unit | Reservation; quota: readonly QuotaPart[] }>();
  /** The tree in which `#waiting` is booked. */
  #tree: QueueTree | undefined;
  #stale = false;

  constructor(cache: Cache) {
    this.#cache = cache;
    this.#volcanoReclaims = [...cache.profiles.values()].some(({ reclaimsByWeight }) => reclaimsByWeight);
    for (const event of ['assignedPod', 'node'] as const) cache.events.on(event, () => (this.#stale = true));
    cache.events.on('unit', (key, unit) => this.#put(key, unit));
    // These two kinds stand for pods that do not exist yet, and so are in no unit.
    cache.events.on('reservation', (after, before) => {
      const { key, kind } = (after ?? before)!;
      if (kind === 'minResources' || kind === 'admission') this.#put(key, after);
    });
  }

  /** Call it once the queue holds the units of a batch of changes. A bind changes no share, since it moves no demand. */
  settle(): void {
    const { usage, totals } = this.#cache.quotas;
    if (!usage.counting) return;
    const { tree } = usage;
    if (tree !== this.#tree) {
      this.#tree = tree;
      for (const entry of this.#waiting.values()) usage.book((entry.quota = this.#quotaOf(entry.source)), 'waiting', 1);
    } else if (!this.#stale) return;
    this.#stale = false;

    const shares = new Map<Queue, Amounts>([...tree.all()].map((queue) => [queue, new Map()]));
    const contended = new Set<string>();
    for (const [name, total] of totals) {
      if (name === 'pods') continue;
      const asked = new Map<Queue, bigint>();
      if (this.#ask(tree.root, name, asked) > total) contended.add(name);
      this.#handDown(tree.root, name, total, asked, shares);
    }

    let changed = false;
    for (const [queue, share] of shares) {
      if (queue.fairShare !== NO_RESOURCES && isDeepStrictEqual(share, queue.fairShare)) continue;
      const before = queue.entitled;
      queue.fairShare = share;
      if (!this.#reclaimsByWeight(queue)) continue;
      queue.entitled = largerOf(queue.stated, share);
      queue.rank = undefined;
      changed ||= [...contended].some((name) => before.get(name) !== queue.entitled.get(name));
    }
    if (changed) this.#cache.events.emit('fairShare');
  }

  #put(key: string, source: Unit | Reservation | undefined): void {
    const { usage } = this.#cache.quotas;
    const isBooked = usage.tree === this.#tree;
    const quota = isBooked && source ? this.#quotaOf(source) : [];
    if (isBooked) usage.book(this.#waiting.get(key)?.quota ?? [], 'waiting', -1);
    if (isBooked) usage.book(quota, 'waiting', 1);
    if (source) this.#waiting.set(key, { source, quota });
    else this.#waiting.delete(key);
    this.#stale = true;
  }

  #quotaOf(source: Unit | Reservation): readonly QuotaPart[] {
    if ('quota' in source) return source.quota;
    // Work that could not start in any room is no demand.
    if (source.blocked || this.#cache.quotas.problem(source.members)) return [];
    return this.#cache.quotas.partsOf([...source.pods, ...chargedFor(source).slice(source.members.length)]);
  }

  /** Fills in what the queue and those below it use and wait for, each within its cap. */
  #ask(queue: Queue, name: string, asked: Map<Queue, bigint>): bigint {
    const demandOf = (one: Queue): bigint => usableUse(one, name) + amountOf(one.waiting, name);
    let sum = demandOf(queue);
    for (const child of this.#childrenOf(queue)) sum += this.#ask(child, name, asked) - demandOf(child);
    sum = larger(sum, 0n);
    const most = smaller(sum, queue.spec.cap.get(name) ?? sum);
    asked.set(queue, most);
    return most;
  }

  #handDown(queue: Queue, name: string, share: bigint, asked: Map<Queue, bigint>, shares: Map<Queue, Amounts>): void {
    const children = this.#childrenOf(queue);
    if (children.length === 0) return;
    const claimants = children.map((child): Claimant => {
      const { spec, stated } = child;
      // A guarantee is kept even while idle.
      const most = larger(asked.get(child)!, amountOf(spec.guarantee, name));
      const isKai = spec.resourceWeights !== undefined;
      return {
        first: smaller(most, amountOf(stated, name)),
        most,
        weight: spec.resourceWeights?.get(name) ?? spec.weight,
        tier: isKai ? spec.priority : KAI_DEFAULT_PRIORITY,
        addsToFirst: isKai,
      };
    });
    // Pods that are in none of the children, such as other schedulers', cannot be reclaimed from for them.
    const outside = children.reduce((rest, child) => rest - usableUse(child, name), usableUse(queue, name));
    const divided = divide(larger(0n, share - larger(0n, outside)), claimants);
    children.forEach((child, at) => {
      const isWeighed = child.spec.resourceWeights?.has(name) ?? true;
      if (isWeighed && claimants[at]!.most > 0n) shares.get(child)?.set(name, divided[at]!);
      this.#handDown(child, name, divided[at]!, asked, shares);
    });
  }

  #childrenOf({ children }: Queue): Queue[] {
    return children.filter(({ spec }) => !spec.id.startsWith(NON_PREEMPTIBLE));
  }

  /** A Volcano queue that states what it deserves is one of the `capacity` plugin, where weights mean nothing. */
  #reclaimsByWeight({ spec }: Queue): boolean {
    if (spec.id.startsWith('volcanoQueue/')) return this.#volcanoReclaims && spec.deserved.size === 0;
    return spec.resourceWeights !== undefined;
  }
}
