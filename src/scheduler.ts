// The main loop: events update the cache and the queue, a cycle decides for each unit, and the applier acts on that.
import { Applier } from './apply/applier.js';
import type { Effects } from './apply/effects.js';
import { Forecasts } from './apply/forecasts.js';
import { GroupStatuses } from './apply/group-statuses.js';
import { UsageRecord } from './apply/usage-record.js';
import { Cache } from './cache/cache.js';
import { Informers } from './cache/informers.js';
import { Cycle } from './cycle/cycle.js';
import { decideInOrder } from './cycle/in-order.js';
import { Screen } from './cycle/screen.js';
import type { Engine } from './engine/engine.js';
import type { Api } from './kube/api.js';
import type { Extenders } from './kube/extenders/extenders.js';
import type { Features } from './model/features.js';
import type { Settings } from './model/settings.js';
import { sizeOf, type Unit } from './model/unit.js';
import { Planner } from './plan/planner.js';
import { Backoffs } from './queue/backoffs.js';
import { SchedulingQueue } from './queue/scheduling-queue.js';
import { Units } from './queue/units.js';
import { Reporter } from './report/reporter.js';
import type { Clock } from './runtime/clock.js';
import { EventLoop } from './runtime/event-loop.js';
import type { Log } from './runtime/log.js';
import type { Census, Observer } from './runtime/observer.js';

export interface SchedulerOptions {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: Settings;
  readonly engine: Engine;
  readonly observer: Observer;
  readonly extenders?: Extenders | undefined;
  /** Names this instance in events. */
  readonly host: string;
  /** The ConfigMap that keeps the queues' past use. Without one, that is lost with the process. */
  readonly usageRecord?: { readonly namespace: string; readonly name: string } | undefined;
}

/** A round ends after this many units or pods, or this long, so that events, leases and health checks get their turn. */
const ROUND_UNITS = 64;
const ROUND_PODS = 2048;
const ROUND_MS = 20;
/** For this long after binds have backed up, faster planning would gain nothing, so no CPU is spent on thread hops. */
const UNHURRIED_MS = 2000;
/** Under the 30 s that Kubernetes allows a pod by default. The next leader completes whatever is left. */
const STOP_PATIENCE_MS = 25_000;

export class Scheduler {
  readonly cache: Cache;
  readonly planner: Planner;
  readonly cycle: Cycle;
  readonly queue: SchedulingQueue;
  readonly loop: EventLoop;
  /** Resolves if a fault inside the scheduler has stopped it. */
  readonly failed: Promise<Error>;
  readonly #effects: Effects;
  readonly #informers: Informers;
  readonly #units: Units;
  readonly #applier: Applier;
  readonly #statuses: GroupStatuses;
  readonly #forecasts: Forecasts;
  readonly #usageRecord: UsageRecord | undefined;
  #role: 'standby' | 'catching-up' | 'leader' | 'stopping' = 'standby';
  #awaitsRoom = false;
  #crowdedAt = -Infinity;

  constructor({ api, clock, log, settings, engine, observer, extenders, host, usageRecord }: SchedulerOptions) {
    const cache = (this.cache = new Cache(engine, clock, settings));
    const planner = (this.planner = new Planner(cache));
    const cycle = (this.cycle = new Cycle(planner));
    const loop = (this.loop = new EventLoop(clock, () => this.#round()));
    this.queue = new SchedulingQueue(cache, loop, observer, (freed) => new Screen(planner, cycle, freed));
    const backoffs = new Backoffs(clock, settings);
    const reporter = new Reporter({ api, clock, log, host, pod: (uid) => cache.pods.get(uid) });
    this.#effects = { api, clock, loop, log, observer, reporter };
    this.#units = new Units(cache, this.queue, backoffs);
    this.#applier = new Applier(this.#effects, planner, cycle, this.queue, backoffs, extenders);
    this.#statuses = new GroupStatuses(this.#effects, cache);
    this.#forecasts = new Forecasts(this.#effects, planner, this.queue);
    const { pastUse } = cache.quotas;
    this.#usageRecord = pastUse && usageRecord && new UsageRecord(this.#effects, pastUse, usageRecord);
    this.#informers = new Informers(api, loop, cache.sources);
    this.failed = loop.failed;
    cache.events.on('pod', (after, before) => after ?? reporter.forget(before!.uid));
  }

  /** Whether it has a whole and current view of the cluster. */
  get ready(): boolean {
    return this.#informers.isCurrent;
  }

  /** Set while a round waits on worker threads, which a virtual clock cannot see. */
  get working(): Promise<void> | undefined {
    return this.cache.engine.working;
  }

  /** Call it before `watch` or `lead`, and again if the cluster is upgraded. */
  emulate(features: Features): void {
    this.loop.defer(() => this.cache.setFeatures(features));
    this.cache.features = features;
  }

  /** Keeps a warm cache, and writes nothing. */
  watch(): void {
    this.#informers.catchUp();
  }

  /** Catches up to a consistent read, then schedules. */
  lead(): void {
    this.#role = 'catching-up';
    this.#informers.catchUp();
  }

  /** Plans nothing more, and resolves once the commits in flight have ended. */
  async stop(): Promise<void> {
    const { reporter, clock, loop } = this.#effects;
    const led = this.#role === 'leader';
    this.#role = 'stopping';
    let cancel!: () => void;
    await Promise.race([
      Promise.all([this.#applier.bindingCycles.committer.stop(), led && this.#usageRecord?.write()]),
      new Promise<void>((resolve) => (cancel = clock.after(STOP_PATIENCE_MS, resolve))),
    ]);
    cancel();
    await reporter.stop();
    this.#informers.stop();
    loop.stop();
    await this.working;
  }

  census(): Census {
    const { cache, queue, cycle } = this;
    return { pendingPods: { ...queue.podsIn, gated: cache.pods.gatedCount }, heldIdle: cycle.holds.idle() };
  }

  async #round(): Promise<void> {
    const { cache, queue } = this;
    cache.settle();
    if (this.#role === 'catching-up' && this.ready) await this.#takeOver();
    const leading = this.#role === 'leader' && this.ready;
    if (leading) this.#applier.bindingCycles.recovery.review();
    this.#refreshUnits();
    this.cycle.fairShares.settle();
    if (leading) cache.quotas.recallPastUse();
    if (leading) await this.#applier.review();
    queue.wake();
    if (this.#role === 'standby') cache.gangs.progressed.clear();
    if (!leading) return;
    await this.#scheduleBatch();
    this.#statuses.flush();
    this.#usageRecord?.review();
    this.#forecasts.step();
  }

  async #takeOver(): Promise<void> {
    const { nodes, pods } = this.cache;
    this.#role = 'leader';
    await this.#usageRecord?.read();
    this.#applier.bindingCycles.recovery.takeOver();
    // A standby's units do not follow what the last leader wrote on their pods, such as nominations.
    for (const unit of this.queue.units()) for (const { uid } of unit.pods) pods.changed.add(uid);
    this.#refreshUnits();
    this.cycle.fairShares.settle();
    await this.#applier.takeOver();
    this.#effects.log.info('Scheduling', { nodes: nodes.ordered.length, waitingPods: pods.waitingCount });
  }

  #refreshUnits(): void {
    for (const key of this.#units.refresh(this.#role === 'leader')) this.#applier.dropped(key);
  }

  async #scheduleBatch(): Promise<void> {
    const { queue, planner, cycle, loop } = this;
    const { bindingCycles } = this.#applier;
    const { clock } = this.#effects;
    if (!queue.hasWork || this.#awaitsRoom) return;
    if (bindingCycles.committer.crowded) {
      this.#awaitsRoom = true;
      this.#crowdedAt = clock.now();
      return loop.after(bindingCycles.committer.whenRoomy(), () => (this.#awaitsRoom = false));
    }
    const endsAt = clock.now() + ROUND_MS;
    bindingCycles.startRound();
    await planner.prepare(queue.upcoming(ROUND_UNITS), clock.now() - this.#crowdedAt > UNHURRIED_MS);
    for (let units = 0, pods = 0; units < ROUND_UNITS && pods < ROUND_PODS && this.#role === 'leader'; units++) {
      if (cycle.holds.isBehind) await this.#applier.moveHolds();
      const unit = queue.pop();
      if (!unit) break;
      if (this.#units.catchUp(unit)) continue;
      await this.#schedule(unit);
      pods += unit.pods.length;
      // A gang's surplus joins the queue as soon as its minimum has room, and a victim gang's leaves it.
      if (unit.kind !== 'surplus') this.#refreshUnits();
      if (clock.now() > endsAt) break;
    }
    loop.ask();
  }

  async #schedule(unit: Unit): Promise<void> {
    const { extenderCalls } = this.#applier;
    const refusal = extenderCalls?.manages(unit) ? extenderCalls.ask(unit) : undefined;
    if (refusal === 'pending') return this.queue.park(unit, { events: [] });

    const began = performance.now();
    const decision = await decideInOrder(this, unit, refusal);
    if (!decision) return this.queue.postpone(unit);
    const seconds = (performance.now() - began) / 1000 / unit.pods.length;
    const { observer } = this.#effects;
    if (decision.type === 'bind')
      observer.attempted(unit.profile.name, 'scheduled', seconds, decision.placements.length);
    else if (decision.type !== 'admit')
      observer.attempted(
        unit.profile.name,
        decision.status.reason === 'SchedulerError' ? 'error' : 'unschedulable',
        seconds,
        sizeOf(unit),
      );
    this.#applier.apply(unit, decision);
  }
}
