// The loop that joins the parts: apply what has happened, take units in order, plan each, and launch or park it.
import { Cluster } from './cluster/cluster.js';
import { Committer } from './commit/committer.js';
import type { Engine } from './engine/engine.js';
import type { Api } from './kube/api.js';
import type { Extenders } from './kube/extenders.js';
import { Attempts } from './loop/attempts.js';
import { Consultations } from './loop/consultations.js';
import { Evictions } from './loop/evictions.js';
import { Feed } from './loop/feed.js';
import { Flights } from './loop/flights.js';
import { Holds } from './loop/holds.js';
import type { Keeper } from './loop/keeper.js';
import { KeptRoom } from './loop/kept-room.js';
import { Leftovers } from './loop/leftovers.js';
import type { Parts } from './loop/parts.js';
import { Recovery } from './loop/recovery.js';
import { Statuses } from './loop/statuses.js';
import { Turns } from './loop/turns.js';
import type { Settings } from './model/settings.js';
import { Planner } from './plan/planner.js';
import { Backoffs } from './queue/backoffs.js';
import { Line } from './queue/line.js';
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
  readonly #feed: Feed;
  readonly #units: Units;
  readonly #recovery: Recovery;
  readonly #flights: Flights;
  readonly #holds: Holds;
  readonly #keepers: readonly Keeper[];
  readonly #attempts: Attempts;
  readonly #statuses: Statuses;
  #role: 'standby' | 'catching-up' | 'leader' | 'stopping' = 'standby';
  #awaitsRoom = false;
  #crowdedAt = -Infinity;

  constructor({ api, clock, log, settings, engine, observer, extenders, host }: SchedulerOptions) {
    const cluster = new Cluster(engine, clock, settings);
    const planner = new Planner(cluster);
    const turns = new Turns(clock, () => this.#round());
    const line = new Line(cluster, observer, (pod, site) => planner.judge.hasRoom(pod, site));
    const backoffs = new Backoffs(clock, settings);
    const reporter = new Reporter({ api, clock, log, host, pod: (uid) => cluster.pods.get(uid) });
    const shared = { api, clock, log, observer, extenders, cluster, planner, line, backoffs, reporter, turns };
    const parts: Parts = (this.parts = {
      ...shared,
      get committer() {
        return committer;
      },
    });

    this.#units = new Units(cluster, line, backoffs);
    this.#recovery = new Recovery(parts);
    this.#flights = new Flights(parts, this.#recovery);
    const committer = new Committer({ api, clock, log, extenders, host: this.#flights });
    this.#holds = new Holds(parts);
    this.#keepers = [new Evictions(parts), this.#holds, new KeptRoom(parts), new Leftovers(parts)];
    planner.advisers.push(...this.#keepers);
    const consultations = extenders && new Consultations(parts, extenders);
    this.#attempts = new Attempts(parts, this.#flights, this.#keepers, consultations);
    this.#statuses = new Statuses(parts);
    this.#feed = new Feed(api, turns, cluster.sources);
    this.failed = turns.failed;

    cluster.signals.onRaised = () => turns.ask();
    cluster.pods.onChange.push((after, before) => after ?? reporter.forget(before!.uid));
    this.#flights.onLanded = (key) => consultations?.done(key);
    this.#units.onDropped = (key) => {
      consultations?.done(key);
      if (this.#role === 'leader') for (const keeper of this.#keepers) keeper.dropped?.(key);
    };
  }

  /** Whether it has a whole and current view of the cluster. */
  get ready(): boolean {
    return this.#feed.isCurrent;
  }

  /** Set while a round waits on worker threads, which a virtual clock cannot see. */
  get working(): Promise<void> | undefined {
    return this.parts.cluster.engine.working;
  }

  /** Keeps a warm cache, and writes nothing. */
  watch(): void {
    this.#feed.catchUp();
  }

  /** Catches up to a consistent read, then schedules. */
  lead(): void {
    this.#role = 'catching-up';
    this.#feed.catchUp();
  }

  /** Plans nothing more, and resolves once the commits in flight have ended. */
  async stop(): Promise<void> {
    const { cluster, committer, reporter, clock, line, turns } = this.parts;
    this.#role = 'stopping';
    let cancel!: () => void;
    await Promise.race([
      committer.stop(),
      new Promise<void>((resolve) => (cancel = clock.after(STOP_PATIENCE_MS, resolve))),
    ]);
    cancel();
    await reporter.stop();
    this.#feed.stop();
    line.stop();
    cluster.shares.stop();
    turns.stop();
    await this.working;
  }

  census(): Census {
    const { cluster, line } = this.parts;
    const gangs = { waiting: 0, started: 0 };
    for (const gang of cluster.gangs.all()) {
      if (gang.started) gangs.started++;
      else if (gang.waiting.size > 0) gangs.waiting++;
    }
    return { pendingPods: { ...line.podsIn, gated: cluster.pods.gatedCount }, gangs, heldIdle: this.#holds.idle() };
  }

  async #round(): Promise<void> {
    const { cluster, line } = this.parts;
    cluster.settle();
    if (this.#role === 'catching-up' && this.ready) this.#takeOver();
    const leading = this.#role === 'leader' && this.ready;
    if (leading) this.#recovery.review();
    this.#units.refresh();
    if (leading) for (const keeper of this.#keepers) keeper.review?.();
    line.wake();
    if (this.#role === 'standby') cluster.gangs.progressed.clear();
    if (!leading) return;
    await this.#planBatch();
    this.#statuses.flush();
  }

  #takeOver(): void {
    this.#role = 'leader';
    this.#recovery.takeOver();
    this.#units.refresh();
    for (const keeper of this.#keepers) keeper.takeOver?.();
    const { cluster, log } = this.parts;
    log.info('Scheduling', { nodes: cluster.sites.ordered.length, waitingPods: cluster.pods.waitingCount });
  }

  async #planBatch(): Promise<void> {
    const { line, planner, committer, turns, clock } = this.parts;
    if (line.ready.size === 0 || this.#awaitsRoom) return;
    if (committer.crowded) {
      this.#awaitsRoom = true;
      this.#crowdedAt = clock.now();
      return turns.after(committer.whenRoomy(), () => (this.#awaitsRoom = false));
    }
    this.#flights.startRound();
    await planner.prepare(line.ready.peek(ROUND_UNITS), clock.now() - this.#crowdedAt > UNHURRIED_MS);
    for (let units = 0, pods = 0; units < ROUND_UNITS && pods < ROUND_PODS && this.#role === 'leader'; units++) {
      const unit = line.ready.take();
      if (!unit) break;
      await this.#attempts.make(unit);
      pods += unit.pods.length;
      // A gang's surplus joins the line as soon as its minimum has room, and a victim gang's leaves it.
      if (unit.kind !== 'surplus') this.#units.refresh();
    }
    turns.ask();
  }
}
