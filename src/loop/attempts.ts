import type { Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { hasClaims } from '../plan/claims/claim-planner.js';
import type { Decision } from '../plan/planner.js';
import type { Wake } from '../queue/scheduling-queue.js';
import { CONSULT_AGAIN_MS, type ExtenderCalls } from '../apply/extender-calls.js';
import type { BindingCycles } from '../apply/binding-cycles.js';
import type { Keeper, Word } from './keeper.js';
import type { Parts } from './parts.js';

type Failure = Exclude<Decision, { result: 'start' }>;

/** Gives one unit its turn: plans it, then either launches it or parks it with its reason. */
export class Attempts {
  readonly #parts: Parts;
  readonly #bindingCycles: BindingCycles;
  readonly #keepers: readonly Keeper[];
  readonly #extenderCalls: ExtenderCalls | undefined;

  constructor(
    parts: Parts,
    bindingCycles: BindingCycles,
    keepers: readonly Keeper[],
    extenderCalls: ExtenderCalls | undefined,
  ) {
    this.#parts = parts;
    this.#bindingCycles = bindingCycles;
    this.#keepers = keepers;
    this.#extenderCalls = extenderCalls;
    bindingCycles.onFailed = (unit) => keepers.forEach((keeper) => keeper.failed?.(unit));
  }

  async make(unit: Unit): Promise<void> {
    const { planner, line, observer, clock } = this.#parts;
    const consulted = this.#extenderCalls?.manages(unit) ? this.#extenderCalls : undefined;
    const answer = consulted?.ask(unit);
    if (answer === 'pending') return line.park(unit, { topics: [] });

    const began = performance.now();
    const decision: Decision = answer ? { result: 'refused', wait: answer } : await planner.plan(unit);
    const seconds = (performance.now() - began) / 1000 / unit.pods.length;
    if (decision.result === 'start') {
      observer.attempted(unit.profile.name, 'scheduled', seconds, decision.placements.length);
      this.#bindingCycles.launch(unit, decision.placements, line.started(unit));
      consulted?.launched();
      for (const keeper of this.#keepers) keeper.started?.(unit, decision.placements);
      return;
    }

    observer.attempted(
      unit.profile.name,
      decision.wait.reason === 'SchedulerError' ? 'error' : 'unschedulable',
      seconds,
      unit.pods.length,
    );
    consulted?.done(unit.key);
    let wake = this.#wakeFor(unit, decision);
    if (consulted) wake = merge(wake, { topics: ['nodes'], room: 'fitting', at: clock.now() + CONSULT_AGAIN_MS });
    let { wait } = decision;
    let provided = false;
    for (const keeper of this.#keepers) {
      let word: Word | undefined;
      if (decision.result === 'no-room') word = await keeper.stuck?.(unit, wait, provided);
      else if (decision.result === 'over-cap' && keeper.capped) word = await keeper.capped(unit, wait);
      else keeper.dropped?.(unit.key);
      wait = word?.wait ?? wait;
      provided ||= word?.provided ?? false;
      if (word?.wake) wake = merge(wake, word.wake);
    }
    line.park(unit, wake);
    this.#tell(unit, wait);
  }

  /** A unit is also put in the line afresh whenever its own pods or groups change. */
  #wakeFor(unit: Unit, { result }: Failure): Wake {
    if (unit.blocked) return { topics: [] };
    const { framework } = this.#parts.planner;
    const topics = unit.pods.some(hasClaims) ? ['claims'] : [];
    if (unit.pods.some((pod) => framework.dependsOnOwners(pod))) topics.push('owners');
    if (result === 'over-cap') return { topics: [...topics, 'queues'] };
    if (result === 'vetoed') return { topics: [...topics, 'queues', 'nodes'], room: 'any' };
    if (result === 'refused') return { topics: [...topics, 'topology', 'namespaces'] };
    if (unit.pods.some((pod) => framework.isConstrained(pod))) topics.push('pods', 'namespaces');
    return { topics: [...topics, 'nodes', 'topology'], room: 'fitting' };
  }

  #tell(unit: Unit, wait: Status): void {
    const { cache, reporter, log } = this.#parts;
    log.verbose(2, 'Unable to schedule', { unit: unit.label, cause: wait.message });
    for (const pod of unit.pods) reporter.waiting(pod, wait);
    if (unit.kind === 'lone' || unit.kind === 'surplus') return;
    for (const name of unit.names) {
      const gang = cache.gangs.get(name);
      if (!gang) continue;
      gang.wait = wait;
      cache.gangs.progressed.add(gang);
    }
  }
}

function merge(a: Wake, b: Wake): Wake {
  const at = a.at === undefined || b.at === undefined ? (a.at ?? b.at) : Math.min(a.at, b.at);
  return { topics: [...a.topics, ...b.topics], room: b.room === 'any' ? 'any' : (a.room ?? b.room), at };
}
