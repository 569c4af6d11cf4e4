import { type Bundle, descending, queueRank, type Victim } from './victims.js';

/** kube-scheduler adds this to each priority, so that every victim adds to the sum. */
const PRIORITY_OFFSET = 2 ** 31;

/** What some evictions cost, in the order in which it matters. With no gangs or queues, that is kube-scheduler's. */
export interface Cost {
  /** Evictions that a disruption budget does not allow. */
  readonly breaks: number;
  readonly queueRank: number;
  readonly topPriority: number;
  /** The sum of priorities, for each seat won. Surplus members add nothing. */
  readonly harm: number;
  /** For each seat won. */
  readonly victims: number;
  readonly seats: number;
  /** The earliest start among the victims of the top priority. Later is cheaper. */
  readonly startedAt: number;
}

export const harmOf = (pods: number, prioritySum: number): number => pods * PRIORITY_OFFSET + prioritySum;

export function costOf(bundles: readonly Bundle[], breaks: number, seats: number): Cost {
  let [harm, victims, rank] = [0, 0, -Infinity];
  let top: Victim | undefined;
  for (const { kind, head, victims: all, prioritySum } of bundles) {
    if (kind !== 'surplus') harm += harmOf(all.length, prioritySum);
    victims += all.length;
    rank = Math.max(rank, queueRank(head));
    if (!top || (head.priority - top.priority || descending(head.startedAt, top.startedAt)) > 0) top = head;
  }
  return {
    breaks,
    queueRank: rank,
    topPriority: top?.priority ?? -Infinity,
    harm: harm / seats,
    victims: victims / seats,
    seats,
    startedAt: top?.startedAt ?? Infinity,
  };
}

export function cheaperFirst(a: Cost, b: Cost): number {
  return (
    a.breaks - b.breaks ||
    descending(b.queueRank, a.queueRank) ||
    descending(b.topPriority, a.topPriority) ||
    a.harm - b.harm ||
    a.victims - b.victims ||
    b.seats - a.seats ||
    descending(a.startedAt, b.startedAt)
  );
}
