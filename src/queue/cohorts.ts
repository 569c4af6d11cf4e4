// Parked units that one cheap test can rule out together, so that an event costs by the kinds of unit, not by their number.
import { compareUnits, type Unit } from '../model/unit.js';
import { MultiMap } from '../util/multimap.js';
import type { Hint, HintEvent } from './hint.js';

export interface Cohort {
  readonly key: string;
  /** That of its first unit. The others' differ only in their timers. */
  readonly hint: Hint;
  /** Best first, and never empty. */
  readonly units: Unit[];
}

export class Cohorts {
  readonly byEvent = new MultiMap<HintEvent, Cohort>();
  readonly #byKey = new Map<string, Cohort>();

  add(unit: Unit, hint: Hint): Cohort {
    const key =
      hint.cohort === undefined ? unit.key : `${hint.cohort} ${hint.lacks} ${hint.evicts} ${hint.events.join()}`;
    let cohort = this.#byKey.get(key);
    if (!cohort) {
      this.#byKey.set(key, (cohort = { key, hint, units: [] }));
      for (const event of hint.events) this.byEvent.file(event, cohort, 1);
    }
    cohort.units.splice(placeIn(cohort, unit), 0, unit);
    return cohort;
  }

  delete(cohort: Cohort, unit: Unit): void {
    cohort.units.splice(placeIn(cohort, unit), 1);
    if (cohort.units.length > 0) return;
    this.#byKey.delete(cohort.key);
    for (const event of cohort.hint.events) this.byEvent.file(event, cohort, -1);
  }
}

/** How many of the cohort's units rank ahead of this one. */
export function placeIn({ units }: Cohort, unit: Unit): number {
  let [low, high] = [0, units.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (units[middle] !== unit && compareUnits(units[middle]!, unit) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
