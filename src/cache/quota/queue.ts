import { NO_RESOURCES } from '../../model/quantity.js';
import type { QueueSpec } from '../../model/queue-spec.js';
import type { NodeAffinity, Pod, Resources, Status } from '../../model/types.js';
import type { Rank } from './order.js';

export type Amounts = Map<string, bigint>;

export const amountOf = (amounts: Resources | undefined, name: string): bigint => amounts?.get(name) ?? 0n;
export const smaller = (a: bigint, b: bigint): bigint => (a < b ? a : b);
export const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b);

export function largerOf(a: Resources, b: Resources): Resources {
  const largest = new Map(a);
  for (const [name, amount] of b) largest.set(name, larger(amount, amountOf(a, name)));
  return largest;
}

/** Drops what comes to zero, so that made-up resource names do not pile up. */
export function addTo(sums: Amounts, amounts: Resources, times = 1n): void {
  for (const [name, amount] of amounts) addOne(sums, name, amount * times);
}

/** Adds what `count` pods like this one ask for, and `count` of the resource `pods`. */
export function addPods(sums: Amounts, { shape }: Pod, count: bigint, queue?: Queue): void {
  addTo(sums, queue ? queue.counted(shape.requests) : shape.requests, count);
  addOne(sums, 'pods', count);
}

function addOne(sums: Amounts, name: string, amount: bigint): void {
  const sum = amountOf(sums, name) + amount;
  if (sum === 0n) sums.delete(name);
  else sums.set(name, sum);
}

/** A queue in its tree. Its sums include those of the queues below it. */
export class Queue {
  readonly spec: QueueSpec;
  readonly parent: Queue | undefined;
  /** Itself first, and the whole cluster last. */
  readonly path: readonly Queue[];
  readonly children: Queue[] = [];
  /** The larger of `deserved` and `guarantee`. */
  readonly stated: Resources;
  /** What it would get if all that is asked for were divided afresh. `FairShares` sets it. */
  fairShare: Resources = NO_RESOURCES;
  /** What it may reclaim, and what no one may take from it: `stated`, and its fair share where a weight gives that right. */
  entitled: Resources;
  readonly nodeAffinity: NodeAffinity | undefined;
  readonly minRuntimeMs: Readonly<Record<'priority' | 'reclaim', number>>;
  readonly timeLimitMs: number | undefined;
  /** The children that have a guarantee, or a queue with one below them. */
  readonly guarded = new Set<Queue>();
  /** Why nothing may start in it. */
  readonly problem: Status | undefined;
  /** What charged pods ask for. */
  readonly used: Amounts = new Map();
  /** The part of `used` that is on nodes which cannot take pods. */
  readonly stranded: Amounts = new Map();
  /** What nominations and `minResources` keep for pods that are not charged yet. */
  readonly kept: Amounts = new Map();
  /** What the reservations in view keep from the unit that is being planned. */
  readonly withheld: Amounts = new Map();
  /** What its `Unschedulable` units ask for. */
  readonly demanded: Amounts = new Map();
  /** What all its waiting units ask for. */
  readonly waiting: Amounts = new Map();
  /** Its decayed mean share of the cluster, under `usageHalfLife`. */
  pastShare = 0;
  /** Cached by `Quotas`, and cleared when a sum changes. */
  rank: Rank | undefined;

  constructor(spec: QueueSpec, parent: Queue | undefined, problem?: Status) {
    this.spec = spec;
    this.parent = parent;
    this.path = [this, ...(parent?.path ?? [])];
    this.problem = problem ?? parent?.problem;
    const inherited = (ground: 'priority' | 'reclaim'): number =>
      spec.minRuntimeMs?.[ground] ?? parent?.minRuntimeMs[ground] ?? 0;
    this.minRuntimeMs = { priority: inherited('priority'), reclaim: inherited('reclaim') };
    this.stated = this.entitled = largerOf(spec.deserved, spec.guarantee);
    this.nodeAffinity = spec.nodeAffinity ?? parent?.nodeAffinity;
    this.timeLimitMs = spec.timeLimitMs ?? parent?.timeLimitMs;
    parent?.children.push(this);
    if (spec.guarantee.size > 0) for (const queue of this.path) queue.parent?.guarded.add(queue);
  }

  /** What these requests count as here. */
  counted(requests: Resources): Resources {
    return this.spec.count?.(requests) ?? requests;
  }

  load(name: string): bigint {
    return amountOf(this.used, name) + amountOf(this.kept, name);
  }

  /** The part of `path` that is not shared with the other queue. */
  branchFrom(other: Queue): readonly Queue[] {
    let shared = 1;
    while (shared < this.path.length && this.path.at(-shared - 1) === other.path.at(-shared - 1)) shared++;
    return this.path.slice(0, -shared);
  }
}
