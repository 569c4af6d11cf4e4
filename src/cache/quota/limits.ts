// Whether a demand stays within the caps, and leaves other queues their guarantees.
import { formatQuantity } from '../../model/quantity.js';
import type { Resources, Status } from '../../model/types.js';
import { addTo, amountOf, type Amounts, larger, type Queue } from './queue.js';
import { describeQueue, isElastic, NON_PREEMPTIBLE, type QueueTree, waitForQueue } from './queue-tree.js';

/** Amounts for each queue that is affected, ancestors included. */
export type QuotaDemand = Map<Queue, Amounts>;

export function addDemand(demand: QuotaDemand, chain: readonly Queue[], amounts: Resources, times = 1n): void {
  for (const queue of chain) {
    if (!demand.has(queue)) demand.set(queue, new Map());
    addTo(demand.get(queue)!, queue.counted(amounts), times);
  }
}

/** A limit that a demand would pass. */
export interface Excess {
  /** The queue whose cap it is, or the root when the limit is the cluster's size. */
  readonly queue: Queue;
  readonly resource: string;
  readonly wanted: bigint;
  readonly used: bigint;
  readonly limit: bigint;
  /** What is idle but guaranteed to these queues. */
  readonly guaranteed: bigint;
  readonly guaranteedTo: readonly Queue[];
  /** How much higher the limit would have to be. */
  readonly short: bigint;
}

type Load = (queue: Queue, resource: string) => bigint;

/** `load` says how much of a queue is taken already, as far as this demand is concerned. */
export function excessOf(demand: QuotaDemand, totals: Resources, load: Load): Excess[] {
  const found: Excess[] = [];
  const loadAfter: Load = (queue, resource) => load(queue, resource) + amountOf(demand.get(queue), resource);
  for (const [queue, amounts] of demand) {
    const limits = queue.parent ? queue.spec.cap : queue.guarded.size > 0 ? totals : undefined;
    if (!limits?.size) continue;
    for (const [resource, wanted] of amounts) {
      const limit = limits.get(resource);
      if (limit === undefined) continue;
      const used = load(queue, resource);
      const over = used + wanted - limit;
      const excess = { queue, resource, wanted, used, limit };
      // A cluster that is simply full is a matter of nodes.
      if (over > 0n && queue.parent) found.push({ ...excess, guaranteed: 0n, guaranteedTo: [], short: over });
      if (over > 0n || queue.guarded.size === 0) continue;

      const guaranteed = idleBelow(queue, resource, loadAfter);
      // Guarantees may add up to more than there is. What lies within its own queue's is let through all the same.
      if (over + guaranteed <= 0n || guaranteed + wanted <= idleBelow(queue, resource, load)) continue;
      const guaranteedTo = [...queue.guarded].filter((child) => idleIn(child, resource, loadAfter) > 0n);
      found.push({ ...excess, guaranteed, guaranteedTo, short: over + guaranteed });
    }
  }
  return found;
}

function idleIn(queue: Queue, resource: string, load: Load): bigint {
  return larger(amountOf(queue.spec.guarantee, resource) - load(queue, resource), idleBelow(queue, resource, load));
}

function idleBelow(queue: Queue, resource: string, load: Load): bigint {
  let idle = 0n;
  for (const child of queue.guarded) idle += idleIn(child, resource, load);
  return idle;
}

export function describeExcess(tree: QueueTree, excess: Excess, taken = 'in use'): Status {
  const { queue, resource, wanted, used, limit, guaranteed, guaranteedTo } = excess;
  const format = (amount: bigint): string => formatQuantity(resource, amount);
  let rule = `${describeQueue(queue.spec)} has a ${isElastic(queue.spec.id) ? 'max' : 'cap'} of`;
  if (queue.spec.id.startsWith(NON_PREEMPTIBLE))
    rule = `non-preemptible work may not borrow, and ${describeQueue(queue.spec)} has a quota of`;
  if (queue === tree.root) rule = 'the cluster has';
  if (queue === tree.elasticQuotas) rule = "ElasticQuotas borrow only from one another's min, and those add up to";
  const owners = guaranteedTo.map(({ spec }) => describeQueue(spec)).sort();
  const kept = guaranteed > 0n ? `, ${format(guaranteed)} guaranteed to ${owners.slice(0, 3).join(', ')}` : '';
  const head = `${rule} ${format(limit)} ${resource}`;
  return {
    ...waitForQueue(`${head}: ${format(used)} ${taken}${kept}, and ${format(wanted)} more needed`),
    // What is in use moves all the time, and every waiting pod would be written to.
    cause: `${queue === tree.root ? resource : head} ${wanted} ${owners.slice(0, 3).join()}`,
  };
}
