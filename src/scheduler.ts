// The loop that joins the parts: apply what has happened, take units in order, plan each, and launch or park it.
import { Cache } from './cache/cache.js';
import { Committer } from './apply/commit/committer.js';
import type { Engine } from './engine/engine.js';
import type { Api } from './kube/api.js';
import type { Extenders } from './kube/extenders/extenders.js';
import { Attempts } from './loop/attempts.js';
import { ExtenderCalls } from './apply/extender-calls.js';
import { Evictions } from './apply/evictions.js';
import { Informers } from './cache/informers.js';
import { BindingCycles } from './apply/binding-cycles.js';
import { Holds } from './loop/holds.js';
import type { Keeper } from './loop/keeper.js';
import { KeptRoom } from './loop/kept-room.js';
import { StaleAllocations } from './apply/stale-allocations.js';
import type { Parts } from './loop/parts.js';
import { Recovery } from './apply/recovery.js';
import { GroupStatuses } from './apply/group-statuses.js';
import { EventLoop } from './runtime/event-loop.js';
import type { Settings } from './model/settings.js';
import { Planner } from './plan/planner.js';
import { Backoffs } from './queue/backoffs.js';
import { SchedulingQueue } from './queue/scheduling-queue.js';
import { Units } from './queue/units.js';
import { Reporter } from './report/reporter.js';
import type { Clock } from './runtime/clock.js';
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
}

/** A round ends after this many units or pods, so that events, leases and health checks get their turn. */
const ROUND_UNITS = 64;
const ROUND_PODS = 2048;
/** For this long after binds have backed up, faster planning would gain nothing, so no CPU is spent on thread hops. */
const UNHURRIED_MS = 2000;
/** Under the 30 s that Kubernetes allows a pod by default. The next leader completes whatever is left. */
const STOP_PATIENCE_MS = 25_000;

export class Scheduler {
  readonly parts: Parts;
  /** Resolves if a fault inside the scheduler has stopped it. */
  readonly failed: Promise<Error>;
  readonly #informers: Informers;
  readonly #units: Units;
  readonly #recovery: Recovery;
  readonly #bindingCycles: BindingCycles;
  readonly #holds: Holds;
  readonly #keepers: readonly Keeper[];
  readonly #attempts: Attempts;
  readonly #statuses: GroupStatuses;
  #role: 'standby' | 'catching-up' | 'leader' | 'stopping' = 'standby';
  #awaitsRoom = false;
  #crowdedAt = -Infinity;

  constructor({ api, clock, log, settings, engine, observer, extenders, host }: SchedulerOptions) {
    const cache = new Cache(engine, clock, settings);
    const planner = new Planner(cache);
    const loop = new EventLoop(clock, () => this.#round());
    const line = new SchedulingQueue(cache, observer, (pod, nodeInfo) => planner.framework.hasRoom(pod, nodeInfo));
    const backoffs = new Backoffs(clock, settings);
    const reporter = new Reporter({ api, clock, log, host, pod: (uid) => cache.pods.get(uid) });
    const shared = { api, clock, log, observer, extenders, cache, planner, line, backoffs, reporter, loop };
    const parts: Parts = (this.parts = {
      ...shared,
      get committer() {
        return committer;
      },
    });

    this.#units = new Units(cache, line, backoffs);
    this.#recovery = new Recovery(parts);
    this.#bindingCycles = new BindingCycles(parts, this.#recovery);
    const committer = new Committer({ api, clock, log, extenders, host: this.#bindingCycles });
    this.#holds = new Holds(parts);
    this.#keepers = [new Evictions(parts), this.#holds, new KeptRoom(parts), new StaleAllocations(parts)];
    planner.advisers.push(...this.#keepers);
    const extenderCalls = extenders && new ExtenderCalls(parts, extenders);
    this.#attempts = new Attempts(parts, this.#bindingCycles, this.#keepers, extenderCalls);
    this.#statuses = new GroupStatuses(parts);
    this.#informers = new Informers(api, loop, cache.sources);
    this.failed = loop.failed;

    cache.signals.onRaised = () => loop.ask();
    cache.events.on('pod', (after, before) => after ?? reporter.forget(before!.uid));
    this.#bindingCycles.onLanded = (key) => extenderCalls?.done(key);
    this.#units.onDropped = (key) => {
      extenderCalls?.done(key);
      if (this.#role === 'leader') for (const keeper of this.#keepers) keeper.dropped?.(key);
    };
  }

  /** Whether it has a whole and current view of the cluster. */
  get ready(): boolean {
    return this.#informers.isCurrent;
  }

  /** Set while a round waits on worker threads, which a virtual clock cannot see. */
  get working(): Promise<void> | undefined {
    return this.parts.cache.engine.working;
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
    const { cache, committer, reporter, clock, line, loop } = this.parts;
    this.#role = 'stopping';
    let cancel!: () => void;
    await Promise.race([
      committer.stop(),
      new Promise<void>((resolve) => (cancel = clock.after(STOP_PATIENCE_MS, resolve))),
    ]);
    cancel();
    await reporter.stop();
    this.#informers.stop();
    line.stop();
    cache.quotas.stop();
    loop.stop();
    await this.working;
  }

  census(): Census {
    const { cache, line } = this.parts;
    const gangs = { waiting: 0, started: 0 };
    for (const gang of cache.gangs.all()) {
      if (gang.started) gangs.started++;
      else if (gang.waiting.size > 0) gangs.waiting++;
    }
    return { pendingPods: { ...line.podsIn, gated: cache.pods.gatedCount }, gangs, heldIdle: this.#holds.idle() };
  }

  async #round(): Promise<void> {
    const { cache, line } = this.parts;
    cache.settle();
    if (this.#role === 'catching-up' && this.ready) this.#takeOver();
    const leading = this.#role === 'leader' && this.ready;
    if (leading) this.#recovery.review();
    this.#units.refresh();
    if (leading) for (const keeper of this.#keepers) keeper.review?.();
    line.wake();
    if (this.#role === 'standby') cache.gangs.progressed.clear();
    if (!leading) return;
    await this.#planBatch();
    this.#statuses.flush();
  }

  #takeOver(): void {
    this.#role = 'leader';
    this.#recovery.takeOver();
    this.#units.refresh();
    for (const keeper of this.#keepers) keeper.takeOver?.();
    const { cache, log } = this.parts;
    log.info('Scheduling', { nodes: cache.nodes.ordered.length, waitingPods: cache.pods.waitingCount });
  }

  async #planBatch(): Promise<void> {
    const { line, planner, committer, loop, clock } = this.parts;
    if (line.ready.size === 0 || this.#awaitsRoom) return;
    if (committer.crowded) {
      this.#awaitsRoom = true;
      this.#crowdedAt = clock.now();
      return loop.after(committer.whenRoomy(), () => (this.#awaitsRoom = false));
    }
    this.#bindingCycles.startRound();
    await planner.prepare(line.ready.peek(ROUND_UNITS), clock.now() - this.#crowdedAt > UNHURRIED_MS);
    for (let units = 0, pods = 0; units < ROUND_UNITS && pods < ROUND_PODS && this.#role === 'leader'; units++) {
      const unit = line.ready.take();
      if (!unit) break;
      await this.#attempts.make(unit);
      pods += unit.pods.length;
      // A gang's surplus joins the line as soon as its minimum has room, and a victim gang's leaves it.
      if (unit.kind !== 'surplus') this.#units.refresh();
    }
    loop.ask();
  }
}
