import { isDeepStrictEqual } from 'node:util';
import type { Transaction } from '../cache/transaction.js';
import { type Decision, rehearse } from '../cycle/decision.js';
import type { Decider } from '../cycle/in-order.js';
import type { GangSpec } from '../model/gang.js';
import { hasClaims } from '../model/pod-claims.js';
import type { Pod, Shape } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { ActiveQueue } from '../queue/active-queue.js';
import { loneUnit } from '../queue/unit-builder.js';

/** Units that share one ranking of the nodes, as in a round of the scheduler. */
const BATCH = 64;

export interface Turn {
  readonly unit: Unit;
  readonly decision: Decision;
  readonly tx: Transaction;
}

/**
 * Plays the queue through the scheduling cycle, as a new leader would, and rolls back when the caller stops. Each turn
 * shows the cache as that unit finds it. A unit behind a twin that waits shares its decision, unless it is `exact`.
 */
export async function* rehearseQueue({ planner, cycle, queue }: Decider, exact?: Unit): AsyncGenerator<Turn> {
  const { cache } = planner;
  const active = new ActiveQueue(cache.quotas);
  for (const unit of queue.units()) active.add(unit);
  const stuck = new Map<Shape, Map<string, Turn>>();
  const tx = planner.begin();
  cycle.holds.forget();
  cycle.preemption.forget();
  try {
    cache.settle();
    await planner.prepare([]);
    for await (const changes of cycle.restore(tx, queue.units()))
      for (const [key, reservation] of changes) tx.reserve(key, reservation);
    for (let turns = 0; active.size > 0; turns++) {
      if (turns % BATCH === 0) {
        cache.settle();
        await planner.prepare(active.peek(BATCH));
      }
      const unit = active.take()!;
      const { shape } = unit.pods[0]!;
      const size = `${unit.queue} ${unit.priority} ${unit.members.length} ${unit.pods.length}`;
      const twin = unit === exact || cache.reservations.get(unit.key) ? undefined : stuck.get(shape)?.get(size);
      if (twin && areTwins(unit, twin.unit)) {
        yield { ...twin, unit };
        continue;
      }
      const turn = { unit, decision: await cycle.scheduleOne(tx, unit), tx };
      const { decision } = turn;
      yield turn;
      rehearse(tx, decision);
      if (decision.type !== 'wait' || decision.reserve.length > 0) stuck.clear();
      else if (speaksForTwins(unit, decision))
        stuck.set(shape, (stuck.get(shape) ?? new Map<string, Turn>()).set(size, turn));
      if (decision.type !== 'bind') continue;
      planner.framework.claims.fixPicks();
      for (const pod of unit.pods) if (!cache.ledger.podInfo(pod.uid)) active.add(loneUnit(cache, pod));
    }
  } finally {
    tx.rollback();
    cycle.holds.forget();
    cycle.preemption.forget();
  }
}

function speaksForTwins(unit: Unit, { demand, retryOn, status }: Extract<Decision, { type: 'wait' }>): boolean {
  if (demand || unit.kind === 'lone') return !demand;
  return retryOn.cohort !== undefined && !unit.pods.some(({ name }) => status.message.includes(name));
}

/** For two units of one queue, priority and size, whose first pods have one shape. */
function areTwins(a: Unit, b: Unit): boolean {
  const model = b.pods[0]!;
  const fields = ['shape', 'namespace', 'schedulerName', 'problem', 'mayPreempt', 'topology'] as const;
  const isAlike = (pod: Pod): boolean => !hasClaims(pod) && fields.every((field) => pod[field] === model[field]);
  if (a.kind !== b.kind || a.runMs !== b.runMs || !isAlike(model) || !a.pods.every(isAlike)) return false;
  if (a.kind === 'lone') return a.pods[0]!.labels === model.labels;
  const specsOf = ({ needs }: Unit): GangSpec[] => needs.map(({ spec }) => spec);
  return a.kind === 'minimum' && !a.blocked && a.needs.length === 1 && isDeepStrictEqual(specsOf(a), specsOf(b));
}
