// When waiting jobs will start: at the latest if every job ahead runs to its limit, and as expected if they run as usual.
import { hasClaims } from '../model/pod-claims.js';
import type { Forecast } from '../model/time.js';
import type { Unit } from '../model/unit.js';
import { groupAlike } from '../plan/order.js';
import type { Planner } from '../plan/planner.js';
import { type Job, type Outlook, outlookOf, type Run, UNKNOWN_MS } from './outlook.js';
import { Playout } from './playout.js';
import { RunTimes } from './run-times.js';

/** Why a job has no forecast. */
export type NoForecast = 'unlimited' | 'constrained' | 'unplaceable' | 'distant';

export interface Prospect {
  readonly forecast: Forecast | NoForecast;
  /** The jobs that have to end first. With no forecast, those of them that have no limit. */
  readonly waitsFor: readonly string[];
}

/** With this many runs or more, their ends are spread over every quantile. A few all get the median. */
const MANY_RUNS = 32;

/** The forecasts that can be made. Call each step between rounds. */
export function* forecastAll(
  planner: Planner,
  units: readonly Unit[],
  runTimes: RunTimes,
): Generator<void, Map<Unit, Forecast>> {
  const outlook = yield* outlookOf(planner, units);
  const [latest, expected] = playoutsOf(outlook, runTimes);
  yield* latest.play();
  if (latest.starts.size > 0) yield* expected.play();
  const forecasts = new Map<Unit, Forecast>();
  for (const job of latest.starts.keys()) {
    const forecast = combine(planner, outlook, job, latest, expected);
    if (typeof forecast !== 'string') forecasts.set(job.unit, forecast);
  }
  return forecasts;
}

/** All at once, and with nothing learned of how long jobs really run. */
export const forecastsOf = (planner: Planner, units: readonly Unit[]): Map<Unit, Forecast> =>
  finish(forecastAll(planner, units, new RunTimes()));

export function prospectOf(planner: Planner, units: readonly Unit[], unit: Unit): Prospect {
  const outlook = finish(outlookOf(planner, units));
  const job = outlook.waiting.find((one) => one.unit === unit);
  const [latest, expected] = playoutsOf(outlook, new RunTimes());
  for (const playout of job ? [latest, expected] : []) finish(playout.play(job));
  const start = job && latest.starts.get(job);
  if (!start)
    return { forecast: (job ? latest.isCutShort : outlook.isCutShort) ? 'distant' : 'unplaceable', waitsFor: [] };
  const forecast = combine(planner, outlook, job, latest, expected);
  const nodes = new Set(start.run.seats.map(({ node }) => node));
  const ended = latest.ended.slice(0, start.after);
  // The last to end is what let it start, if only by making room under a cap.
  const inTheWay = ended.filter((run) => run === ended.at(-1) || run.seats.some(({ node }) => nodes.has(node)));
  const named = forecast === 'unlimited' ? ended.filter(({ limitMs }) => limitMs >= UNKNOWN_MS) : inTheWay;
  return { forecast, waitsFor: [...new Set(named.map(({ name }) => name))] };
}

function finish<T>(steps: Generator<void, T>): T {
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}

function playoutsOf(outlook: Outlook, runTimes: RunTimes): [latest: Playout, expected: Playout] {
  const { now, running, waiting } = outlook;
  const spread = Math.min(1, (running.length + waiting.length - 2) / MANY_RUNS);
  const endOf = ({ name, limitMs, startedAt, goneBy }: Run): number => {
    // By name, so that a job keeps its quantile from one forecast to the next.
    const share = 0.5 + spread * (fractionOf(name) - 0.5);
    return Math.min(goneBy, startedAt + runTimes.quantile(limitMs, Math.max(0, now - startedAt), share));
  };
  return [
    new Playout(outlook, { endOf: ({ goneBy }) => goneBy, backfills: false }),
    new Playout(outlook, { endOf, backfills: true }),
  ];
}

/** A number from 0 up to 1 that looks random. */
function fractionOf(name: string): number {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ name.charCodeAt(at), 0x9e3779b1);
  return (hash >>> 0) / 2 ** 32;
}

function combine(
  { cache, framework, topology }: Planner,
  { now }: Outlook,
  job: Job,
  latest: Playout,
  expected: Playout,
): Forecast | NoForecast {
  const { unit } = job;
  const { at } = latest.starts.get(job)!;
  if (at >= now + UNKNOWN_MS) return 'unlimited';
  // A playout knows resources, labels, taints and caps. Only a hold, which the planner made, knows every rule.
  const { startsAt } = cache.reservations.get(unit.key, 'hold') ?? {};
  const hasOtherRules = (): boolean =>
    groupAlike(unit.members).some(([pod]) => hasClaims(pod!) || framework.isConstrained(pod!)) ||
    topology.requiredDomains(unit.members) !== undefined;
  if (startsAt === undefined && hasOtherRules()) return 'constrained';
  // Under `order: shortest`, newer jobs may go ahead until `rankedAt`.
  const latestStart = Math.max(at + (at > now ? Math.max(0, unit.rankedAt - now) : 0), startsAt ?? 0);
  return { expectedStart: Math.min(expected.starts.get(job)?.at ?? Infinity, latestStart), latestStart };
}
