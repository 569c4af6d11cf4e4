// The order in which queues take their turns.
import type { Resources } from '../../model/types.js';
import type { Queue } from './queue.js';

export interface Rank {
  /** The largest fraction of any of the cluster's resources that the queue uses. */
  readonly share: number;
  readonly belowDeserved: boolean;
}

export function rankOf({ entitled }: Queue, totals: Resources, load: (resource: string) => number): Rank {
  let share = 0;
  for (const [name, total] of totals) if (name !== 'pods') share = Math.max(share, load(name) / Number(total));
  const deserved = [...entitled].filter(([, amount]) => amount > 0n);
  return { share, belowDeserved: deserved.length > 0 && deserved.every(([name, amount]) => load(name) < amount) };
}

/** Which of these queues, each with a unit ready, goes next. Negative if `a` does; 0 leaves it to priority and age. */
export function compareQueues(a: Queue | undefined, b: Queue | undefined, rank: (queue: Queue) => Rank): number {
  // What is in no queue is either system-critical or quickly refused.
  if (!a || !b) return Number(!b) - Number(!a);
  let depth = -2;
  while (a.path.at(depth) && a.path.at(depth) === b.path.at(depth)) depth--;
  const [first, second] = [a.path.at(depth), b.path.at(depth)];
  if (!first || !second) return 0;
  const [rankA, rankB] = [rank(first), rank(second)];
  return (
    Number(rankB.belowDeserved) - Number(rankA.belowDeserved) ||
    second.spec.priority - first.spec.priority ||
    (rankA.share + first.pastShare) / first.spec.weight - (rankB.share + second.pastShare) / second.spec.weight
  );
}
