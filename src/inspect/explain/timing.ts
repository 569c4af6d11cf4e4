import type { Decider } from '../../cycle/in-order.js';
import { type NoForecast, prospectOf } from '../../forecast/forecast.js';
import { subjectOf } from '../../forecast/subject.js';
import { timesOfForecast } from '../../model/time.js';
import type { Unit } from '../../model/unit.js';
import type { Timing } from './explanation.js';

const JOBS_NAMED = 10;

const WHY_NONE: Readonly<Record<NoForecast, string>> = {
  unlimited: 'the work ahead of it has no time limits',
  distant: 'it is too far back in line',
  constrained: 'it has affinity, spread, topology or claims, and is not yet first in line',
  unplaceable: 'it would not fit even once every pod that can end has ended',
};

/** The scheduler's own forecast comes first, since it has learned how long jobs really run. */
export function timingOf({ planner, queue }: Decider, unit: Unit): Timing {
  const { forecast: own, waitsFor } = prospectOf(planner, queue.units(), unit);
  const written = subjectOf(planner.cache, unit)?.forecast;
  const forecast = own !== 'unlimited' && written && written.latestStart >= written.expectedStart ? written : own;
  const jobs = { waitsFor: waitsFor.slice(0, JOBS_NAMED), waitsForCount: waitsFor.length };
  if (typeof forecast === 'string')
    return { expectedStart: null, latestStart: null, whyNone: WHY_NONE[forecast], ...jobs };
  return { ...timesOfForecast(forecast), whyNone: null, ...jobs };
}
