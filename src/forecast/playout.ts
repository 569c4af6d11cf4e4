// Plays the waiting jobs forward in time, with none arriving.
import TinyQueue from 'tinyqueue';
import { compareQueues } from '../cache/quota/order.js';
import type { Queue } from '../cache/quota/queue.js';
import { type Job, type Outlook, type Run, type Seat, UNKNOWN_MS } from './outlook.js';
import { Room } from './room.js';

interface Assumptions {
  /** When a run ends. It must not be later than `goneBy`. */
  endOf(run: Run): number;
  /** Without backfill, no job passes one that waits for the same nodes or the same cap. */
  readonly backfills: boolean;
}

interface Start {
  readonly at: number;
  readonly run: Run;
  /** How many of the playout's `ended` had ended. */
  readonly after: number;
}

/** A job that does not fit, and keeps room from those behind it as a hold does. */
interface Holder {
  readonly job: Job;
  readonly cap: Queue | undefined;
}

const STEPS_PER_SLICE = 50_000;
/** A few seconds of CPU. The jobs that have not started by then get no forecast. */
const MOST_STEPS = 200_000_000;

export class Playout {
  readonly starts = new Map<Job, Start>();
  readonly ended: Run[] = [];
  readonly #outlook: Outlook;
  readonly #assumptions: Assumptions;
  readonly #room: Room;
  readonly #ends = new TinyQueue<{ at: number; run: Run }>([], (a, b) => a.at - b.at);
  /** The runs that can end, latest `goneBy` first. */
  readonly #byLimit: Run[] = [];
  readonly #startsBy = new Map<Job, number>();
  /** Each has its first job last. */
  #cohorts: Job[][] = [];
  #now: number;

  constructor(outlook: Outlook, assumptions: Assumptions) {
    this.#outlook = outlook;
    this.#assumptions = assumptions;
    this.#room = new Room(outlook);
    this.#now = outlook.now;
  }

  get isCutShort(): boolean {
    return this.#room.steps >= MOST_STEPS;
  }

  /** It stops when only pods with no limit are left to end, unless it is to go on until the job `until` starts. */
  *play(until?: Job): Generator<void> {
    const room = this.#room;
    const { running, waiting, now } = this.#outlook;
    for (const run of running) if (run.goneBy === Infinity) room.book(run, 1);
    const cohorts = new Map<string, Job[]>();
    for (const job of waiting.toReversed()) if (!cohorts.get(job.cohort)?.push(job)) cohorts.set(job.cohort, [job]);
    // A job that would not fit once all that can end has ended gets no hold, and so holds up no one.
    this.#cohorts = [...cohorts.values()].filter(([job]) => room.mayFit(job!));
    let slices = 0;
    for (const run of running.toSorted((a, b) => b.goneBy - a.goneBy || 0)) {
      if (run.goneBy < Infinity) this.#begin(run);
      if (room.steps > (slices + 1) * STEPS_PER_SLICE && ++slices) yield;
    }
    while (this.#cohorts.length > 0 && !this.isCutShort && !(until && this.starts.has(until))) {
      if (room.steps > (slices + 1) * STEPS_PER_SLICE && ++slices) yield;
      if (this.#startOne()) continue;
      const end = this.#ends.pop();
      if (!end || (end.at >= now + UNKNOWN_MS && !until)) return;
      this.#now = Math.max(this.#now, end.at);
      this.#byLimit.splice(this.#byLimit.lastIndexOf(end.run, this.#placeOf(end.run)), 1);
      this.ended.push(end.run);
      room.book(end.run, -1);
    }
  }

  #startOne(): boolean {
    const room = this.#room;
    let fitting = 0;
    for (const jobs of this.#cohorts) if (room.mayFit(jobs.at(-1)!)) fitting++;
    if (fitting === 0) return false;
    this.#cohorts.sort((first, second) => {
      const [a, b] = [first.at(-1)!, second.at(-1)!];
      return (a.queue === b.queue ? 0 : compareQueues(a.queue, b.queue, room.rankOf)) || a.place - b.place;
    });
    const holders: Holder[] = [];
    for (const [index, jobs] of this.#cohorts.entries()) {
      const job = jobs.at(-1)!;
      const fits = room.mayFit(job);
      const seats = fits ? this.#seatsBehind(holders, job) : undefined;
      if (seats) {
        const run = { ...job, seats, startedAt: this.#now, goneBy: this.#now + job.limitMs };
        this.starts.set(job, { at: this.#now, run, after: this.ended.length });
        this.#begin(run);
        jobs.pop();
        if (jobs.length === 0) this.#cohorts.splice(index, 1);
        return true;
      }
      if (fits && --fitting === 0) break;
      const isRival = ({ job: other }: Holder): boolean =>
        other.queue === job.queue && other.parts[0]!.size.nodes === job.parts[0]!.size.nodes;
      if (!holders.some(isRival)) holders.push({ job, cap: room.capOver(job) });
    }
    return false;
  }

  #seatsBehind(holders: readonly Holder[], job: Job): Seat[] | undefined {
    const room = this.#room;
    const { backfills } = this.#assumptions;
    const ahead = backfills
      ? holders.filter((holder) => this.#now + job.limitMs > this.#latestFor(holder.job))
      : holders;
    if (ahead.some(({ cap }) => cap && job.quota.has(cap))) return undefined;
    const held = ahead.flatMap(({ job: { parts }, cap }) => (cap ? [] : parts.map(({ size }) => size)));
    if (!backfills && held.some(({ nodes }) => nodes === job.parts[0]!.size.nodes)) return undefined;
    return room.seatsFor(
      job,
      this.#now,
      (node) => !held.some((size) => (!backfills || room.copies(size, node) >= 1) && room.suits(size, node)),
    );
  }

  /** When the job can start if every run lasts to its limit. It is worked out once, as the job begins to hold room. */
  #latestFor(job: Job): number {
    if (this.#startsBy.has(job)) return this.#startsBy.get(job)!;
    const runs = this.#byLimit;
    let first = runs.length;
    while (first > 0 && !this.#room.mayFit(job)) this.#room.book(runs[--first]!, -1);
    for (const run of runs.slice(first)) this.#room.book(run, 1);
    const at = runs[first]?.goneBy ?? this.#now;
    this.#startsBy.set(job, at < this.#outlook.now + UNKNOWN_MS ? at : this.#now);
    return this.#startsBy.get(job)!;
  }

  #begin(run: Run): void {
    this.#room.book(run, 1);
    if (run.goneBy === Infinity) return;
    this.#byLimit.splice(this.#placeOf(run), 0, run);
    const isKnown = run.goneBy < this.#outlook.now + UNKNOWN_MS;
    this.#ends.push({ at: isKnown ? this.#assumptions.endOf(run) : run.goneBy, run });
  }

  /** The index in `#byLimit` just past the runs that last as long as this one. */
  #placeOf({ goneBy }: Run): number {
    let [low, high] = [0, this.#byLimit.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#byLimit[middle]!.goneBy >= goneBy) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
