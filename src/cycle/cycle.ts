// The scheduling cycle: a unit in, a decision out. Nothing under cycle/ sets a timer or does I/O.
import type { Cache } from '../cache/cache.js';
import { mayBeAwaited } from '../cache/precedence.js';
import { keyOf } from '../cache/reservations.js';
import type { Transaction } from '../cache/transaction.js';
import { hasClaims } from '../model/pod-claims.js';
import { NONE } from '../model/raw.js';
import type { Status } from '../model/types.js';
import { compareUnits, type Unit } from '../model/unit.js';
import type { Failure, Planner, Start } from '../plan/planner.js';
import { selectsNamespaces } from '../plan/plugins/pod-affinity.js';
import { type Hint, type HintEvent, mergeHints } from '../queue/hint.js';
import { nameBlocker, nameNodeGroups } from './blockers.js';
import { type Changes, type Decision, reservationFor } from './decision.js';
import { demandFor } from './demand.js';
import { FairShares } from './fair-shares.js';
import { cohortOf, gaugeOf } from './gauge.js';
import { Holds } from './holds.js';
import { MinResources } from './min-resources.js';
import { restsOnLimit } from './overstays.js';
import { Preemption } from './preemption.js';

/** How long an admitted group counts against further admissions, which is ample for a controller to make its pods. */
const ADMISSION_GRACE_MS = 10_000;
/** How many waiting units a new leader plans a hold for before it takes any unit's turn. */
const HOLDS_RESTORED = 64;

export class Cycle {
  readonly fairShares: FairShares;
  readonly holds: Holds;
  readonly preemption: Preemption;
  readonly minResources: MinResources;
  readonly #cache: Cache;
  readonly #planner: Planner;

  /** Make it before the watches start. */
  constructor(planner: Planner) {
    this.#cache = planner.cache;
    this.#planner = planner;
    this.fairShares = new FairShares(planner.cache);
    this.holds = new Holds(planner);
    this.preemption = new Preemption(planner);
    this.minResources = new MinResources(planner);
  }

  /** Leaves the transaction as it found it. `refusal` is an extender's. */
  async scheduleOne(tx: Transaction, unit: Unit, refusal?: Status): Promise<Decision> {
    tx.view(unit);
    if (unit.kind === 'admission') return this.#admit(tx, unit);
    const plan = refusal
      ? ({ result: 'refused', status: refusal } as const)
      : await this.#planner.plan(unit, this.preemption.nominatedFor(unit));
    if (plan.result === 'start') return this.#bind(unit, plan);

    const refused = plan.result === 'refused' || this.#cache.quotas.problem(unit.members) !== undefined;
    const hint = this.#hintFor(unit, plan, refused);
    const waiting = { obstacle: plan.result, status: plan.status };
    if (refused) {
      const reserve = this.preemption.outlasts(unit, plan.status) ? NONE : this.#release(unit);
      return { type: 'wait', ...waiting, retryOn: hint, reserve };
    }

    const outcome = await this.preemption.attempt(unit, plan.status);
    if ('victims' in outcome)
      return { type: 'preempt', ...waiting, ...outcome, retryOn: mergeHints(hint, outcome.retryOn) };
    return this.#wait(tx, unit, { ...plan, status: outcome.status }, mergeHints(hint, outcome.retryOn));
  }

  /** The reservations that a new leader can work out from the cluster. Apply each change before taking the next. */
  async *restore(tx: Transaction, units: readonly Unit[]): AsyncGenerator<Changes> {
    const unreserved = (unit: Unit): boolean => !this.#cache.reservations.get(unit.key);
    for (const unit of units) if (unreserved(unit)) yield this.preemption.restore(unit);
    this.minResources.restoreAll();
    yield* this.minResources.revise(tx);

    // The order between queues could otherwise give a unit its turn before the holder whose room it may not use.
    const wasTried = ({ kind, pods }: Unit): boolean => kind === 'admission' || pods[0]!.unscheduled !== undefined;
    const tried = units.filter((unit) => wasTried(unit) && !unit.blocked && unreserved(unit));
    let budget = HOLDS_RESTORED;
    for (const unit of tried.sort(compareUnits)) {
      if (!this.holds.mayHave(unit)) continue;
      if (budget-- === 0) return;
      const decision = await this.scheduleOne(tx, unit);
      if (decision.type === 'wait') yield decision.reserve;
    }
  }

  #bind(unit: Unit, start: Start): Decision {
    const { reservations } = this.#cache;
    const admissions =
      reservations.size > 0 && unit.kind === 'minimum' ? unit.names.map((gang) => keyOf('admission', gang)) : NONE;
    const reserve: Changes = [
      ...this.#release(unit),
      ...admissions.map((key) => [key, undefined] as const),
      ...this.minResources.after(unit, start),
    ];
    return {
      type: 'bind',
      placements: start.placements,
      onLimit: restsOnLimit(this.#cache, unit, start.placements),
      reserve,
    };
  }

  async #admit(tx: Transaction, unit: Unit): Promise<Decision> {
    const { quotas, clock } = this.#cache;
    const problem = unit.blocked ?? quotas.problem(unit.members);
    if (problem) {
      const retryOn: Hint = { events: ['queueSpec'] };
      return { type: 'wait', obstacle: 'refused', status: problem, retryOn, reserve: this.#release(unit) };
    }
    const status = quotas.refusal(unit.members, true);
    if (status && !this.preemption.canFreeQuota(unit)) {
      const hint: Hint = {
        events: ['quotaFreed', 'queueSpec', 'roomFreed', 'fairShare'],
        lacks: 'quota',
        evicts: true,
      };
      return this.#wait(tx, unit, { result: 'over-cap', status }, hint);
    }
    const grace = {
      kind: 'admission',
      key: keyOf('admission', unit.key),
      expiresAt: clock.now() + ADMISSION_GRACE_MS,
    } as const;
    const counted: Changes = quotas.isCapped(unit.members)
      ? [[grace.key, reservationFor(this.#cache, unit, unit.members, grace)]]
      : NONE;
    return { type: 'admit', reserve: [...this.#release(unit), ...counted] };
  }

  async #wait(tx: Transaction, unit: Unit, failure: Failure, hint: Hint): Promise<Decision> {
    const { quotas } = this.#cache;
    let status = await nameBlocker(this.#planner, tx, unit, failure);
    if (status.reason === 'Unschedulable' && this.#cache.gangs.of(unit.pods[0]!)?.spec?.asksForNodes === false)
      status = { ...status, reason: 'WaitingForRoom' };
    const mayAsk = status.reason === 'Unschedulable' && quotas.isCapped(unit.members);
    if (mayAsk) tx.view(unit);
    const { status: overCap, demand, beyondCap } = mayAsk ? demandFor(this.#cache, unit) : {};
    status = overCap ?? status;
    const { reserve = this.#release(unit), retryOn } = await this.holds.decide(tx, unit);
    const isVolatile = mayAsk || failure.result === 'over-cap' || status.message !== failure.status.message;
    if (status.reason === 'Unschedulable') status = nameNodeGroups(quotas.usage.tree.get(unit.queue), status);
    return {
      type: 'wait',
      obstacle: failure.result,
      status,
      demand,
      beyondCap,
      reserve,
      retryOn: { ...mergeHints(hint, retryOn), isVolatile },
    };
  }

  #release({ key }: Unit): Changes {
    return this.#cache.reservations.get(key) ? [[key, undefined]] : NONE;
  }

  #hintFor(unit: Unit, { result }: Failure, refused: boolean): Hint {
    if (unit.blocked) return { events: [] };
    const { framework } = this.#planner;
    const events: HintEvent[] = ['queueSpec'];
    if (unit.pods.some(hasClaims)) events.push('claim');
    if (unit.pods.some((pod) => framework.dependsOnOwners(pod))) events.push('owner');
    if (refused) return { events: [...events, 'topology', 'namespace'] };
    if (mayBeAwaited(this.#cache, unit)) events.push('holdMoved');
    if (result === 'over-cap')
      return { events: [...events, 'quotaFreed'], lacks: 'quota', cohort: cohortOf(this.#planner, unit, false) };
    events.push('roomFreed', 'node', 'topology');
    // While there is too little room in any case, it does not matter what other pods come and go.
    const isConstrained =
      unit.pods.some((pod) => framework.isConstrained(pod)) &&
      !(gaugeOf(this.#planner, unit) && framework.seatsFor(unit.members[0]!) < unit.members.length);
    if (isConstrained) events.push('assignedPod');
    if (isConstrained && unit.pods.some((pod) => selectsNamespaces(this.#cache, pod))) events.push('namespace');
    return { events, lacks: 'room', cohort: cohortOf(this.#planner, unit, isConstrained) };
  }
}
