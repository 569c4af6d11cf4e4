import { Holds } from '../../loop/holds.js';
import type { Parts } from '../../loop/parts.js';
import type { Shape } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import { hasClaims } from '../../plan/claims/claim-planner.js';
import type { Decision } from '../../plan/planner.js';
import { ActiveQueue } from '../../queue/active-queue.js';
import { loneUnit } from '../../queue/unit-builder.js';

/** The pods that may be planned over all runs, so that the search ends however long the line is. */
const BUDGET = 1_000_000;
/** Units that share one ranking of the nodes, as in a round of the scheduler. */
const BATCH = 64;

export interface Turn {
  readonly decision: Decision;
  readonly ahead: readonly { readonly unit: Unit; readonly starts: boolean }[];
}

/** Plays the line up to one unit's turn. Those ahead start or hold room as they would, and all is undone afterwards. */
export class Rehearsal {
  readonly parts: Parts;
  readonly unit: Unit;
  #planned = 0;

  constructor(parts: Parts, unit: Unit) {
    this.parts = parts;
    this.unit = unit;
  }

  get isSpent(): boolean {
    return this.#planned > BUDGET;
  }

  /** `look` sees the ledger as the unit finds it. */
  async run<T>(look: (turn: Turn) => T): Promise<T> {
    const { cache, planner, line, backoffs } = this.parts;
    const holds = planner.advisers.find((adviser) => adviser instanceof Holds)!;
    const ready = new ActiveQueue(cache.quotas);
    for (const unit of line.units()) ready.add(unit);
    const trial = planner.trial();
    const ahead: Turn['ahead'][number][] = [];
    // Until something starts, a pod fares no better than its twin ahead, and a long line is mostly twins.
    const stuck = new Map<Shape, Unit>();
    for (;;) {
      if (ahead.length % BATCH === 0) {
        cache.settle();
        await planner.prepare(ready.peek(BATCH));
      }
      const unit = ready.take()!;
      const { shape } = unit.pods[0]!;
      this.#planned += unit.pods.length;
      if (unit !== this.unit && areTwins(unit, stuck.get(shape))) {
        ahead.push({ unit, starts: false });
        continue;
      }
      let decision = await planner.plan(unit);
      if (decision.result === 'no-room')
        decision = { ...decision, wait: (await holds.stuck(unit, decision.wait, false))?.wait ?? decision.wait };
      if (unit === this.unit) {
        const seen = look({ decision, ahead });
        for (const { key } of [unit, ...ahead.map(({ unit }) => unit)]) holds.dropped(key);
        cache.reservations.viewAs(undefined);
        trial.undo();
        return seen;
      }
      ahead.push({ unit, starts: decision.result === 'start' });
      if (decision.result !== 'start') {
        stuck.set(shape, unit);
        continue;
      }
      stuck.clear();
      for (const { pod, nodeInfo } of decision.placements) trial.add(pod, nodeInfo);
      trial.charge();
      planner.framework.claims.fixPicks();
      for (const pod of unit.pods) if (!cache.ledger.podInfo(pod.uid)) ready.add(loneUnit(cache, backoffs, pod));
    }
  }
}

/** For two units whose pods have one shape. */
function areTwins(a: Unit, b: Unit | undefined): boolean {
  if (a.kind !== 'lone' || b?.kind !== 'lone') return false;
  const pods = [a.pods[0]!, b.pods[0]!] as const;
  return (
    a.queue === b.queue &&
    a.priority === b.priority &&
    (['labels', 'namespace', 'schedulerName', 'problem'] as const).every(
      (field) => pods[0][field] === pods[1][field],
    ) &&
    !pods.some(hasClaims)
  );
}
