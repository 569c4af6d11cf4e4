// Chooses a domain for each topology request in turn, and backtracks when a choice leaves the next no room.
import type { Engine } from '../../engine/engine.js';
import type { Pod } from '../../model/types.js';
import type { Fit, Fitter } from '../fit.js';
import type { Placement, Transaction } from '../../cache/transaction.js';
import { Candidates } from './candidates.js';
import type { DomainRequest } from './requests.js';
import type { Scope, DomainCapacity } from './domain-capacity.js';

/** Pods that are confined to a scope, and their requests that have no domain yet. */
interface Task {
  readonly pods: readonly Pod[];
  readonly scope: Scope;
  readonly requests: readonly DomainRequest[];
}

export interface Tools {
  readonly engine: Engine;
  readonly fitter: Fitter;
  readonly domainCapacity: DomainCapacity;
}

/** How many choices may fail. One that ran into a bound of its own counts for several. */
const FAILURE_BUDGET = 256;
const CUT_SHORT_COST = 16;

export class DomainSearch {
  readonly #tools: Tools;
  readonly #tx: Transaction;
  readonly #pods: readonly Pod[];
  readonly #base: number;
  readonly #placedBefore: number;
  #budget = FAILURE_BUDGET;
  #cutShort = false;
  #hopeless: boolean | undefined;

  constructor(tools: Tools, tx: Transaction, pods: readonly Pod[]) {
    this.#tools = tools;
    this.#tx = tx;
    this.#pods = pods;
    tx.flush();
    this.#base = tx.savepoint();
    this.#placedBefore = tx.placements.length;
  }

  async run(requests: readonly DomainRequest[]): Promise<Fit> {
    if (await this.#solve([{ pods: this.#pods, scope: undefined, requests }], [])) return 'fits';
    return this.#cutShort && !this.#hopeless ? 'cut-short' : 'impossible';
  }

  /** Places every task's pods, or leaves the transaction unchanged. */
  async #solve([task, ...later]: readonly Task[], placed: readonly Task[]): Promise<boolean> {
    if (!task) return true;
    const [request, ...others] = task.requests;
    if (!request) return this.#place(task, later, placed);
    const inside = task.pods.filter((pod) => request.pods.has(pod));
    const outside = task.pods.filter((pod) => !request.pods.has(pod));
    const rest = outside.length > 0 ? [taskOf(outside, task.scope, others), ...later] : later;
    // When two requests overlap, the shared pods that are already placed pin the domain of the rest.
    const taken = this.#tx.placements.filter(({ pod }) => request.pods.has(pod)).map(({ nodeInfo }) => nodeInfo);
    const pinned = { ...request, anchors: [...request.anchors, ...taken] };

    this.#tx.flush();
    for await (const scope of new Candidates(this.#tools.domainCapacity, pinned, inside).within(task.scope)) {
      if (await this.#solve([taskOf(inside, scope, others), ...rest], placed)) return true;
      if (this.#givesUp()) return false;
      this.#tx.flush();
    }
    this.#budget--;
    return false;
  }

  async #place(task: Task, later: readonly Task[], placed: readonly Task[]): Promise<boolean> {
    const { engine, fitter, domainCapacity } = this.#tools;
    const tx = this.#tx;
    const before = tx.placements.slice(this.#placedBefore);
    const tasks = [...placed, task];
    let fit = engine.withArena((arena) => fitter.fit(tx, task.pods, domainCapacity.mask(arena, task.scope)));
    if (fit !== 'fits' && placed.length > 0) fit = this.#rearrange(tasks);
    if (fit === 'fits' && (await this.#solve(later, tasks))) return true;

    if (fit !== 'fits') this.#budget -= fit === 'cut-short' ? CUT_SHORT_COST : 1;
    this.#cutShort ||= fit === 'cut-short';
    tx.rollback(this.#base);
    // If the pods do not fit with no topology at all, no other choice of domain is worth trying.
    this.#hopeless ??= domainCapacity.pack([{ pods: this.#pods, scope: undefined }]) === 'impossible';
    this.#restore(before);
    return false;
  }

  /** Repacks all the tasks together, because earlier pods may have taken the wrong nodes of the right domain. */
  #rearrange(tasks: readonly Task[]): Fit {
    this.#tx.rollback(this.#base);
    const placements = this.#tools.domainCapacity.pack(tasks);
    if (typeof placements === 'string') return placements;
    return this.#tools.fitter.placeAt(this.#tx, placements) ? 'fits' : 'cut-short';
  }

  #restore(placements: readonly Placement[]): void {
    for (const { pod, nodeInfo } of placements) this.#tx.place(pod, nodeInfo);
  }

  #givesUp(): boolean {
    this.#cutShort ||= this.#budget <= 0;
    return this.#budget <= 0 || this.#hopeless === true;
  }
}

function taskOf(pods: readonly Pod[], scope: Scope, requests: readonly DomainRequest[]): Task {
  const own = new Set(pods);
  return { pods, scope, requests: requests.filter((one) => [...one.pods].some((pod) => own.has(pod))) };
}
