import { setMaxListeners } from 'node:events';
import type { Plan } from '../../model/plan.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { Commit } from './commit.js';
import type { CommitterOptions, Context } from './context.js';
import type { Claims, Outcome } from './contract.js';
import { anyUnbound, evict, rollBack } from './disrupt.js';
import { Turns } from './locks.js';
import { preflight } from './preflight.js';
import { commitIdOf } from './ring.js';
import { Window } from './window.js';

export { ROLLBACK_REASON } from './disrupt.js';

/** Carries out plans, rollbacks and evictions on the API server. */
export class Committer {
  readonly #context: Context;
  readonly #stopper = new AbortController();
  readonly #turns = new Turns();
  #serial = 0;
  #running = 0;
  #idle: (() => void)[] = [];

  constructor(options: CommitterOptions) {
    // Every commit that waits for its claims listens to this one signal.
    setMaxListeners(0, this.#stopper.signal);
    this.#context = { ...options, window: new Window(), stopping: this.#stopper.signal };
  }

  /** True while so many binds wait for a slot that further plans would only grow stale. */
  get crowded(): boolean {
    return this.#context.window.crowded;
  }

  whenRoomy(): Promise<void> {
    return this.#context.window.whenRoomy();
  }

  /** Binds every member of a plan that is already charged, or leaves none bound. */
  async commit(plan: Plan, claims?: Claims): Promise<Outcome> {
    const context = this.#context;
    let endTurn: (() => void) | undefined;
    this.#running++;
    try {
      const commitId = commitIdOf(plan, context.clock.now(), this.#serial++);
      const commit = new Commit(context, plan, commitId);
      const checked = plan.placements.length > 0 && (claims || plan.probe || plan.recheck.length > 0);
      let outcome = checked ? await preflight(context, plan, commitId, claims) : undefined;
      const locked = outcome ? NONE : plan.placements.filter(({ pod, node }) => context.agents?.needsLock(pod, node));
      if (locked.length > 0) endTurn = await this.#turns.take(new Set(locked.map(({ node }) => node)));
      outcome ??= await commit.run();
      if (outcome.result !== 'completed') await claims?.giveBack(commit.neverBound);
      return outcome;
    } finally {
      endTurn?.();
      this.#leave();
    }
  }

  /**
   * Deletes the bound members of an unfinished commit. Given `evidence`, it does so only if a fresh read shows one of
   * those pods still there and unbound. Resolves with whether it acted.
   */
  async rollBack(members: readonly Pod[], message: string, evidence?: readonly Pod[]): Promise<boolean> {
    this.#running++;
    try {
      if (evidence && !(await anyUnbound(this.#context, evidence))) return false;
      await rollBack(this.#context, members, message);
      return true;
    } finally {
      this.#leave();
    }
  }

  evict(victims: readonly Pod[], message: string): Promise<void> {
    this.#running++;
    return evict(this.#context, victims, message).finally(() => this.#leave());
  }

  /** Ends commits that have sent no bind as `stale`, and resolves when all other work has finished. */
  stop(): Promise<void> {
    this.#stopper.abort();
    return this.#running === 0 ? Promise.resolve() : new Promise((resolve) => this.#idle.push(resolve));
  }

  #leave(): void {
    if (--this.#running === 0) for (const resolve of this.#idle.splice(0)) resolve();
  }
}
