import type { Cache } from '../cache/cache.js';
import type { Committer } from '../apply/commit/committer.js';
import type { Api } from '../kube/api.js';
import type { Extenders } from '../kube/extenders/extenders.js';
import type { Planner } from '../plan/planner.js';
import type { Backoffs } from '../queue/backoffs.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import type { Reporter } from '../report/reporter.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Observer } from '../runtime/observer.js';
import type { EventLoop } from '../runtime/event-loop.js';

/** What the pieces of the scheduler's loop work with. */
export interface Parts {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  readonly observer: Observer;
  readonly extenders: Extenders | undefined;
  readonly cache: Cache;
  readonly planner: Planner;
  readonly line: SchedulingQueue;
  readonly backoffs: Backoffs;
  readonly committer: Committer;
  readonly reporter: Reporter;
  readonly loop: EventLoop;
}
