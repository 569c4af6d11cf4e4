import { forecastAll } from '../forecast/forecast.js';
import { RunTimes } from '../forecast/run-times.js';
import { subjectOf } from '../forecast/subject.js';
import type { Forecast } from '../model/time.js';
import type { Unit } from '../model/unit.js';
import type { Planner } from '../plan/planner.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import type { Effects } from './effects.js';

/** How soon a job that has had no forecast gets one. Most of those that can start have done so by then. */
const FIRST_MS = 2000;
/** The least time between two passes, and that for a pass which only brings forecasts up to date. */
const PAUSE_MS = 30_000;
const REFRESH_MS = 600_000;
/** A large backlog adds this to the pause for each slice, which takes a few milliseconds. */
const PAUSE_PER_SLICE_MS = 100;
/** A written time is left alone unless it is off by this much, and by half of the wait. */
const TOLERANCE_MS = 900_000;

/** Works out forecasts a slice at a time, while no unit is ready to be tried, and has them written. */
export class Forecasts {
  readonly #effects: Effects;
  readonly #planner: Planner;
  readonly #queue: SchedulingQueue;
  readonly #runTimes = new RunTimes();
  #pass: { readonly units: readonly Unit[]; readonly steps: Generator<void, Map<Unit, Forecast>> } | undefined;
  #slices = 0;
  #passedAt = -Infinity;
  #timer: { readonly at: number; readonly cancel: () => void } | undefined;
  #due = false;
  /** The keys of the units that the last pass saw. */
  #seen = new Set<string>();
  #anyTold = false;

  constructor(effects: Effects, planner: Planner, queue: SchedulingQueue) {
    const { events, timeLimits } = planner.cache;
    this.#effects = effects;
    this.#planner = planner;
    this.#queue = queue;
    this.#runTimes.learnFrom(planner.cache);
    events.on('unit', (key, unit) => {
      this.#anyTold ||= unit !== undefined && subjectOf(planner.cache, unit)?.forecast !== undefined;
      if (unit && (timeLimits.limited.size > 0 || this.#anyTold))
        this.#ask(this.#seen.has(key) ? REFRESH_MS : PAUSE_MS);
    });
    const changed = (): void => {
      if (queue.size > 0 && (timeLimits.limited.size > 0 || this.#anyTold))
        this.#ask(this.#seen.size > 0 ? REFRESH_MS : PAUSE_MS);
    };
    for (const event of ['assignedPod', 'node', 'queueSpec', 'limitPassed'] as const) events.on(event, changed);
  }

  /** Call it at the end of a leader's round. */
  step(): void {
    const { loop, clock } = this.#effects;
    if (this.#queue.hasWork || !(this.#due || this.#pass)) return;
    if (!this.#pass) {
      const units = this.#queue.units();
      this.#due = false;
      if (units.length === 0) return;
      this.#seen = new Set(units.map(({ key }) => key));
      this.#pass = { units, steps: forecastAll(this.#planner, units, this.#runTimes) };
      this.#passedAt = clock.now();
      this.#slices = 0;
    }
    const { done, value } = this.#pass.steps.next();
    this.#slices++;
    if (!done) return loop.ask();
    this.#anyTold = value.size > 0;
    for (const unit of this.#pass.units) if (this.#queue.get(unit.key)) this.#tell(unit, value.get(unit));
    this.#pass = undefined;
  }

  #ask(pauseMs: number): void {
    const { loop, clock } = this.#effects;
    const at = Math.max(clock.now() + FIRST_MS, this.#passedAt + Math.max(pauseMs, PAUSE_PER_SLICE_MS * this.#slices));
    if (this.#due || (this.#timer && this.#timer.at <= at)) return;
    this.#timer?.cancel();
    const cancel = loop.later(at - clock.now(), () => {
      this.#timer = undefined;
      this.#due = true;
    });
    this.#timer = { at, cancel };
  }

  #tell(unit: Unit, forecast: Forecast | undefined): void {
    const now = this.#effects.clock.now();
    const subject = subjectOf(this.#planner.cache, unit);
    if (!subject) return;
    const written = subject.forecast;
    const isNear = (key: keyof Forecast): boolean =>
      Math.abs(forecast![key] - written![key]) <= Math.max(TOLERANCE_MS, (forecast![key] - now) / 2);
    // A bound that no longer holds is put right sooner than one that has become loose.
    const stands =
      forecast && written
        ? isNear('expectedStart') &&
          isNear('latestStart') &&
          forecast.latestStart - written.latestStart < Math.max(TOLERANCE_MS, (forecast.latestStart - now) / 4)
        : forecast === written;
    if (!stands) this.#effects.reporter.forecast(subject, forecast);
  }
}
