import { type VictimGroup, descending, queueRank, type Victim } from './victims.js';

/** kube-scheduler adds this to each priority, so that every victim adds to the sum. */
const PRIORITY_OFFSET = 2 ** 31;

/** What some evictions cost, in the order in which it matters. With no gangs or queues, that is kube-scheduler's. */
export interface Cost {
  /** Evictions that a disruption budget does not allow. */
  readonly breaks: number;
  readonly queueRank: number;
  readonly topPriority: number;
  /** The sum of priorities, for each placement won. Surplus members add nothing. */
  readonly harm: number;
  /** For each placement won. */
  readonly victims: number;
  readonly placements: number;
  /** The earliest start among the victims of the top priority. Later is cheaper. */
  readonly startedAt: number;
}

export const harmOf = (pods: number, prioritySum: number): number => pods * PRIORITY_OFFSET + prioritySum;

export function costOf(groups: readonly VictimGroup[], breaks: number, placements: number): Cost {
  let [harm, victims, rank] = [0, 0, -Infinity];
  let top: Victim | undefined;
  for (const { kind, head, victims: all, prioritySum } of groups) {
    if (kind !== 'surplus') harm += harmOf(all.length, prioritySum);
    victims += all.length;
    rank = Math.max(rank, queueRank(head));
    if (!top || (head.priority - top.priority || descending(head.startedAt, top.startedAt)) > 0) top = head;
  }
  return {
    breaks,
    queueRank: rank,
    topPriority: top?.priority ?? -Infinity,
    harm: harm / placements,
    victims: victims / placements,
    placements,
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
    b.placements - a.placements ||
    descending(a.startedAt, b.startedAt)
  );
}
