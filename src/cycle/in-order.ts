// Under load the queue holds events back, so that new work gets its turn. What those events freed is then off limits.
import type { Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Planner } from '../plan/planner.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import type { Cycle } from './cycle.js';
import type { Decision } from './decision.js';

/** What deciding takes. `explain` and the page are given the same by a scheduler that never leads. */
export interface Decider {
  readonly planner: Planner;
  readonly cycle: Cycle;
  readonly queue: SchedulingQueue;
}

/** A cycle's decision, or undefined if the unit needs room that a better-ranked unit has not been offered yet. */
export async function decideInOrder(
  { planner, cycle, queue }: Decider,
  unit: Unit,
  refusal?: Status,
): Promise<Decision | undefined> {
  const { tree } = planner.cache.quotas.usage;
  const tx = planner.begin();
  const decision = await cycle.scheduleOne(tx, unit, refusal);
  if (decision.type === 'wait') return decision;
  const family = ({ queue }: Unit): unknown => tree.get(queue)?.path.at(-2);
  if (queue.owes('quotaFreed', unit, (other) => family(other) === family(unit))) return undefined;
  if (decision.type === 'admit' || !decision.placements.some(({ nodeInfo }) => queue.unoffered.has(nodeInfo)))
    return decision;
  if (!queue.owes('roomFreed', unit)) return decision;

  const closed = [...queue.unoffered].flatMap((nodeInfo) =>
    nodeInfo.node ? [[nodeInfo, nodeInfo.node.allocatable] as const] : [],
  );
  tx.take(new Map(closed));
  const elsewhere = await cycle.scheduleOne(tx, unit, refusal);
  tx.rollback();
  return elsewhere.type === 'bind' ? elsewhere : undefined;
}
