import type { Cache } from '../../cache/cache.js';
import { amountOf } from '../../cache/quota/queue.js';
import { formatRoughly } from '../../model/quantity.js';
import { requestsOf } from './jobs.js';
import type { QueueView } from './queues.js';

/** A queue that holds some of another's share. */
export interface Borrower {
  readonly queue: string;
  readonly resource: string;
  /** A quantity: how far it is above its own share. */
  readonly borrowed: string;
  /** As `namespace/name`: its jobs that add up to that much, lowest priority and newest first. */
  readonly jobs: readonly string[];
}

/** Who holds the part of a queue's share that it is not using. Only the first resource that has any counts. */
export function borrowersFrom(
  { quotas }: Cache,
  views: readonly QueueView[],
  lender: QueueView,
  asks: (resource: string) => boolean = () => true,
): Borrower[] {
  const isKin = ({ queue }: QueueView): boolean =>
    queue.path.includes(lender.queue) || lender.queue.path.includes(queue);
  const others = views.filter((view) => !isKin(view) && view.queue.children.length === 0);
  for (const [resource, { used, share = 0n }] of lender.resources) {
    if (share <= used || !asks(resource)) continue;
    const above = (own: (view: QueueView) => bigint): Borrower[] =>
      others.flatMap((view) => borrowing(view, resource, (view.resources.get(resource)?.used ?? 0n) - own(view)));
    const overShare = above(({ resources }) => resources.get(resource)?.share ?? 0n);
    if (overShare.length > 0) return overShare;
    // While the lender asks for nothing, what it deserves is counted in the others' fair shares.
    const free = amountOf(quotas.totals, resource) - amountOf(quotas.usage.tree.root.used, resource);
    const overQuota = free < share - used ? above(({ queue }) => amountOf(queue.stated, resource)) : [];
    if (overQuota.length > 0) return overQuota;
  }
  return [];
}

function borrowing({ name, queue, jobs }: QueueView, resource: string, borrowed: bigint): Borrower[] {
  if (borrowed <= 0n) return [];
  const names: string[] = [];
  let left = borrowed;
  for (const job of jobs.toSorted((a, b) => a.priority - b.priority || b.createdAt - a.createdAt)) {
    const held = left > 0n ? amountOf(queue.counted(requestsOf(job.placed)), resource) : 0n;
    if (held > 0n) names.push(`${job.namespace}/${job.name}`);
    left -= held;
  }
  return [{ queue: name, resource, borrowed: formatRoughly(resource, borrowed), jobs: names }];
}
