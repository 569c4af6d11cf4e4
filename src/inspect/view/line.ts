import type { Decision } from '../../cycle/decision.js';
import type { Decider } from '../../cycle/in-order.js';
import { forecastsOf } from '../../forecast/forecast.js';
import type { Forecast } from '../../model/time.js';
import type { Cause } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import { rehearseQueue } from '../rehearsal.js';
import type { Job } from './jobs.js';

// Where each waiting unit stands, and why.

export interface Standing {
  /** From 1. */
  readonly position: number;
  /** Undefined if it was not planned afresh. */
  readonly cause?: Cause | undefined;
  readonly starts?: boolean;
  readonly forecast?: Forecast | undefined;
}

export interface Line {
  /** By a pod's UID or a gang's id. */
  readonly standings: ReadonlyMap<string, Standing>;
  readonly notes: readonly string[];
}

/** For a reader who cannot see the whole cluster, and so has only what the scheduler wrote. */
export const UNKNOWN_LINE: Line = { standings: new Map(), notes: [] };

export const notAdmitted = ({ reason, message }: Cause): Cause => ({
  reason,
  message: `its PodGroup cannot be admitted: ${message}`,
});

/** Plays the queue through the scheduling cycle for up to `budgetMs`. The units left over get only their place. */
export async function lineOf(decider: Decider, budgetMs: number): Promise<Line> {
  const { queue, planner } = decider;
  const standings = new Map<string, Standing>();
  const left = new Set(queue.units());
  const forecasts = planner.cache.timeLimits.limited.size > 0 ? forecastsOf(planner, [...left]) : undefined;
  const place = (unit: Unit, decision?: Decision): void => {
    const starts = decision?.type === 'bind' || decision?.type === 'admit';
    const position = queue.size - left.size;
    const standing = { position, cause: decision && causeIn(unit, decision), starts, forecast: forecasts?.get(unit) };
    for (const name of unit.names) if (!standings.has(name)) standings.set(name, standing);
  };

  const endsAt = performance.now() + budgetMs;
  for await (const { unit, decision } of budgetMs > 0 && left.size > 0 ? rehearseQueue(decider) : []) {
    if (left.delete(unit)) place(unit, decision);
    if (left.size === 0 || performance.now() > endsAt) break;
  }
  const planned = queue.size - left.size;
  for (const unit of [...left].sort((a, b) => queue.active.compare(a, b))) if (left.delete(unit)) place(unit);
  const note = `Only the first ${planned} in line were planned afresh. The rest show what the scheduler last wrote.`;
  return { standings, notes: budgetMs > 0 && planned < queue.size ? [note] : [] };
}

function causeIn(unit: Unit, decision: Decision): Cause {
  const waits = `and waits for the scheduler ${unit.profile.name}.`;
  if (decision.type === 'bind') return { reason: 'Pending', message: `It fits, ${waits}` };
  if (decision.type === 'admit') return { reason: 'Pending', message: `It can be admitted, ${waits}` };
  if (unit.kind === 'admission') return notAdmitted(decision.status);
  const { reason, message } = decision.status;
  const victims = decision.type === 'preempt' ? decision.victims.length : 0;
  return { reason, message: victims > 0 ? `${message} ${onceEvicted(victims)}` : message };
}

export const onceEvicted = (pods: number): string =>
  `It can start once the scheduler has evicted ${pods === 1 ? '1 pod' : `${pods} pods`} for it.`;

export function standingOf({ gang, unbound }: Job, { standings }: Line): Standing | undefined {
  if (gang) return standings.get(gang.id);
  let first: Standing | undefined;
  for (const { uid } of unbound) {
    const standing = standings.get(uid);
    if (standing && (!first || standing.position < first.position)) first = standing;
  }
  return first;
}
