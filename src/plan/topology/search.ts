// Chooses a domain for each gathering in turn, and goes back on a choice that leaves the next no room.
import type { Engine } from '../../engine/engine.js';
import type { Pod } from '../../model/types.js';
import type { Fit, Fitter } from '../fit.js';
import type { Seat, Trial } from '../trial.js';
import { Candidates } from './candidates.js';
import type { Gathering } from './gatherings.js';
import type { Scope, Surveyor } from './surveyor.js';

/** Pods that are held to a scope, and the gatherings among them that have yet to be given theirs. */
interface Task {
  readonly pods: readonly Pod[];
  readonly scope: Scope;
  readonly gatherings: readonly Gathering[];
}

export interface Tools {
  readonly engine: Engine;
  readonly fitter: Fitter;
  readonly surveyor: Surveyor;
}

/** How many choices may fail. One that ran into a bound of its own counts for several. */
const PATIENCE = 256;
const CUT_SHORT_COST = 16;

export class DomainSearch {
  readonly #tools: Tools;
  readonly #trial: Trial;
  readonly #pods: readonly Pod[];
  readonly #base: number;
  #patience = PATIENCE;
  #cutShort = false;
  #hopeless: boolean | undefined;

  constructor(tools: Tools, trial: Trial, pods: readonly Pod[]) {
    this.#tools = tools;
    this.#trial = trial;
    this.#pods = pods;
    this.#base = trial.seats.length;
  }

  async run(gatherings: readonly Gathering[]): Promise<Fit> {
    if (await this.#solve([{ pods: this.#pods, scope: undefined, gatherings }], [])) return 'fits';
    return this.#cutShort && !this.#hopeless ? 'cut-short' : 'impossible';
  }

  /** Unless it succeeds, the trial is left as it was. */
  async #solve([task, ...later]: readonly Task[], seated: readonly Task[]): Promise<boolean> {
    if (!task) return true;
    const [gathering, ...others] = task.gatherings;
    if (!gathering) return this.#seat(task, later, seated);
    const inside = task.pods.filter((pod) => gathering.pods.has(pod));
    const outside = task.pods.filter((pod) => !gathering.pods.has(pod));
    const rest = outside.length > 0 ? [taskOf(outside, task.scope, others), ...later] : later;
    // Two gatherings that overlap split one of them, and its first part then pins the second.
    const placed = this.#trial.seats.filter(({ pod }) => gathering.pods.has(pod)).map(({ site }) => site);
    const pinned = { ...gathering, anchors: [...gathering.anchors, ...placed] };

    this.#trial.charge();
    for await (const scope of new Candidates(this.#tools.surveyor, pinned, inside).within(task.scope)) {
      if (await this.#solve([taskOf(inside, scope, others), ...rest], seated)) return true;
      if (this.#givesUp()) return false;
      this.#trial.charge();
    }
    this.#patience--;
    return false;
  }

  async #seat(task: Task, later: readonly Task[], seated: readonly Task[]): Promise<boolean> {
    const { engine, fitter, surveyor } = this.#tools;
    const trial = this.#trial;
    const before = trial.seats.slice(this.#base);
    const tasks = [...seated, task];
    let fit = engine.withArena((arena) => fitter.fit(trial, task.pods, surveyor.mask(arena, task.scope)));
    if (fit !== 'fits' && seated.length > 0) fit = this.#rearrange(tasks);
    if (fit === 'fits' && (await this.#solve(later, tasks))) return true;

    if (fit !== 'fits') this.#patience -= fit === 'cut-short' ? CUT_SHORT_COST : 1;
    this.#cutShort ||= fit === 'cut-short';
    trial.undo(this.#base);
    // If the pods do not fit with no topology at all, no other choice of domain is worth trying.
    this.#hopeless ??= surveyor.pack([{ pods: this.#pods, scope: undefined }]) === 'impossible';
    this.#restore(before);
    return false;
  }

  /** Pods seated earlier may have taken the wrong nodes of the right domain. */
  #rearrange(tasks: readonly Task[]): Fit {
    this.#trial.undo(this.#base);
    const seats = this.#tools.surveyor.pack(tasks);
    if (typeof seats === 'string') return seats;
    return this.#tools.fitter.seatAt(this.#trial, seats) ? 'fits' : 'cut-short';
  }

  #restore(seats: readonly Seat[]): void {
    for (const { pod, site } of seats) this.#trial.add(pod, site);
  }

  #givesUp(): boolean {
    this.#cutShort ||= this.#patience <= 0;
    return this.#patience <= 0 || this.#hopeless === true;
  }
}

function taskOf(pods: readonly Pod[], scope: Scope, gatherings: readonly Gathering[]): Task {
  const own = new Set(pods);
  return { pods, scope, gatherings: gatherings.filter((one) => [...one.pods].some((pod) => own.has(pod))) };
}
