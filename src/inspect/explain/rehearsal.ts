import type { Decision } from '../../cycle/decision.js';
import type { Decider } from '../../cycle/in-order.js';
import type { Unit } from '../../model/unit.js';
import { rehearseQueue } from '../rehearsal.js';

/** The pods that may be planned over all runs, so that the search ends however long the queue is. */
const BUDGET = 1_000_000;
/** No further run begins after this long. */
const BUDGET_MS = 8000;

export interface Turn {
  readonly decision: Decision;
  readonly ahead: readonly { readonly unit: Unit; readonly starts: boolean }[];
}

/** Plays the queue up to one unit's turn, again and again. */
export class Rehearsal {
  readonly decider: Decider;
  readonly unit: Unit;
  readonly #endsAt = performance.now() + BUDGET_MS;
  #planned = 0;

  constructor(decider: Decider, unit: Unit) {
    this.decider = decider;
    this.unit = unit;
  }

  get isSpent(): boolean {
    return this.#planned > BUDGET || performance.now() > this.#endsAt;
  }

  /** `look` sees the ledger as the unit finds it. */
  async run<T>(look: (turn: Turn) => T | Promise<T>): Promise<T> {
    const ahead: Turn['ahead'][number][] = [];
    for await (const { unit, decision, tx } of rehearseQueue(this.decider, this.unit)) {
      this.#planned += unit.pods.length;
      if (unit !== this.unit) {
        ahead.push({ unit, starts: decision.type === 'bind' });
        continue;
      }
      tx.view(unit);
      return await look({ decision, ahead });
    }
    throw new Error(`${this.unit.label} is not in the queue`);
  }
}
