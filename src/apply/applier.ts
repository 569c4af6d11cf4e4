import type { Cache } from '../cache/cache.js';
import type { Demand } from '../cache/quota/demands.js';
import { keyOf, type Reservation } from '../cache/reservations.js';
import type { Cycle } from '../cycle/cycle.js';
import { type Changes, type Decision, statusOf, type Waiting } from '../cycle/decision.js';
import type { Extenders } from '../kube/extenders/extenders.js';
import { isGang, type Unit } from '../model/unit.js';
import type { Planner } from '../plan/planner.js';
import type { Backoffs } from '../queue/backoffs.js';
import { mergeHints } from '../queue/hint.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import { BindingCycles } from './binding-cycles.js';
import { ClaimBinder } from './claim-binder.js';
import type { Effects } from './effects.js';
import { Evictions } from './evictions.js';
import { ExtenderCalls } from './extender-calls.js';
import { Nominations } from './nominations.js';
import { ShortGangs } from './short-gangs.js';
import { StaleAllocations } from './stale-allocations.js';
import { LimitTimers } from './time-limits.js';

/** A unit whose hold has expired goes without one for as long as it had it, but no longer than this. */
const LONGEST_REST_MS = 3_600_000;

/** Turns decisions into effects: binds, evictions, reservations, timers and status writes. Only a leader calls it. */
export class Applier {
  readonly bindingCycles: BindingCycles;
  readonly extenderCalls: ExtenderCalls | undefined;
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #planner: Planner;
  readonly #cycle: Cycle;
  readonly #queue: SchedulingQueue;
  readonly #evictions: Evictions;
  readonly #shortGangs: ShortGangs;
  readonly #limitTimers: LimitTimers;
  readonly #nominations: Nominations;
  readonly #staleAllocations: StaleAllocations;
  /** The cancels of each reservation's timers. */
  readonly #timers = new Map<string, (() => void)[]>();

  constructor(
    effects: Effects,
    planner: Planner,
    cycle: Cycle,
    queue: SchedulingQueue,
    backoffs: Backoffs,
    extenders?: Extenders,
  ) {
    const { cache } = planner;
    this.#effects = effects;
    this.#cache = cache;
    this.#planner = planner;
    this.#cycle = cycle;
    this.#queue = queue;
    const claimBinder = new ClaimBinder(effects, cache);
    this.bindingCycles = new BindingCycles(effects, planner, backoffs, claimBinder, extenders);
    this.extenderCalls = extenders && new ExtenderCalls(effects, planner, queue, extenders);
    this.#evictions = new Evictions(effects, cache, this.bindingCycles.committer);
    this.#shortGangs = new ShortGangs(effects, cache, this.#evictions);
    this.#limitTimers = new LimitTimers(effects, cache, queue, this.#evictions);
    this.#nominations = new Nominations(effects, cache, queue);
    this.#staleAllocations = new StaleAllocations(effects, planner, queue, claimBinder);
    cache.events.on('reservation', (after, before) => this.#setTimers(after, before));
    cache.events.on('group', ({ id, group }) => group ?? cache.reservations.commit(keyOf('admission', id), undefined));
    cache.events.on('commitEnded', (unit, completed) => {
      this.extenderCalls?.done(unit.key);
      for (const name of completed ? [] : unit.names) {
        const gang = cache.gangs.get(name);
        if (gang) cycle.minResources.restore(gang);
      }
    });
  }

  /** Rebuilds what an earlier leader kept in memory. */
  async takeOver(): Promise<void> {
    this.#evictions.takeOver();
    for (const gang of this.#cache.gangs.all()) this.#shortGangs.review(gang);
    await this.#planner.prepare([]);
    for await (const changes of this.#cycle.restore(this.#planner.begin(), this.#queue.units())) this.#reserve(changes);
  }

  /** Brings reservations up to date with the events since the last round. It costs nothing if there were none. */
  async review(): Promise<void> {
    const { minResources, holds } = this.#cycle;
    this.#nominations.review();
    this.#evictions.review();
    for (const gang of this.#cache.gangs.progressed) this.#shortGangs.review(gang);
    this.#shortGangs.evictDue();
    this.#limitTimers.review();
    this.#staleAllocations.review();
    this.bindingCycles.agents.review();
    if (minResources.isBehind) for (const changes of minResources.revise(this.#planner.begin())) this.#reserve(changes);
    if (holds.review() || holds.isBehind) await this.moveHolds();
  }

  async moveHolds(): Promise<void> {
    for await (const change of this.#cycle.holds.revise(this.#planner.begin())) {
      if (typeof change === 'string') this.#queue.activate(change);
      else this.#reserve(change);
    }
  }

  apply(unit: Unit, decision: Decision): void {
    const { gangs, reservations } = this.#cache;
    const consulted = this.extenderCalls?.manages(unit) ? this.extenderCalls : undefined;
    this.#demand(unit.key, decision.type === 'wait' ? decision.demand : undefined);
    if (decision.type === 'bind' || decision.type === 'admit') {
      const attempts = this.#queue.started(unit);
      reservations.restingUntil.delete(unit.key);
      if (decision.type === 'bind') {
        this.#nominations.started(unit);
        this.bindingCycles.launch(unit, decision, attempts);
        consulted?.launched();
      } else {
        const gang = gangs.get(unit.key)!;
        gang.admittedGroup = gang.group!.uid;
        gangs.touch(gang);
      }
      return this.#reserve(decision.reserve);
    }

    consulted?.done(unit.key);
    if (decision.type === 'preempt') this.#evictions.evict(unit, decision.victims, decision.placements);
    else this.#staleAllocations.note(unit, decision.obstacle === 'no-room');
    this.#reserve(decision.reserve);
    const hint = reservations.get(unit.key) ? { ...decision.retryOn, cohort: undefined } : decision.retryOn;
    this.#queue.park(
      unit,
      consulted ? mergeHints({ ...hint, lacks: undefined, cohort: undefined }, consulted.hint()) : hint,
    );
    this.#tell(unit, decision);
  }

  /** The unit has left the queue without starting. */
  dropped(key: string): void {
    this.extenderCalls?.done(key);
    this.#demand(key, undefined);
    this.#cache.reservations.restingUntil.delete(key);
    this.#cache.reservations.commit(key, undefined);
  }

  #demand(key: string, demand: Demand | undefined): void {
    if (this.#cache.quotas.demands.put(key, demand)?.unit !== demand?.unit) this.#cache.events.emit('demand');
  }

  #reserve(changes: Changes): void {
    for (const [key, reservation] of changes) this.#cache.reservations.commit(key, reservation);
  }

  #setTimers(after: Reservation | undefined, before: Reservation | undefined): void {
    const { loop, clock } = this.#effects;
    const { reservations, events } = this.#cache;
    const { key, kind, owner } = (after ?? before)!;
    // An owner whose hold has been taken by a better-ranked unit needs new hints.
    if (!after && kind === 'hold') this.#queue.activate(key);
    if (after?.expiresAt === before?.expiresAt && after?.agedAt === before?.agedAt) return;
    for (const cancel of this.#timers.get(key) ?? []) cancel();
    this.#timers.delete(key);
    if (after?.expiresAt === undefined) return;
    const expire = (): void => {
      if (kind === 'hold')
        reservations.restingUntil.set(key, clock.now() + Math.min(owner.profile.holdMaxAgeMs, LONGEST_REST_MS));
      reservations.commit(key, undefined);
    };
    const timers = [loop.later(after.expiresAt - clock.now(), expire)];
    const youngMs = (after.agedAt ?? 0) - clock.now();
    if (youngMs > 0) timers.push(loop.later(youngMs, () => void events.emit('holdAged')));
    this.#timers.set(key, timers);
  }

  #tell(unit: Unit, decision: Extract<Decision, Waiting>): void {
    const { status } = decision;
    const { gangs, pods, reservations } = this.#cache;
    const { reporter, log } = this.#effects;
    log.verbose(2, 'Unable to schedule', { unit: unit.label, cause: status.message });
    const isNominated = reservations.get(unit.key, 'nomination') !== undefined;
    for (const pod of unit.kind === 'admission' ? [] : unit.pods) {
      reporter.waiting(pod, statusOf(decision, pod));
      // One that a failed commit has left behind would hide the pod from autoscalers.
      if (!isNominated && pods.get(pod.uid)?.nominatedNodeName) reporter.nominate(pods.get(pod.uid)!, undefined);
    }
    for (const name of isGang(unit) ? unit.names : []) {
      const gang = gangs.get(name);
      if (!gang) continue;
      gang.wait = status;
      gangs.progressed.add(gang);
    }
  }
}
