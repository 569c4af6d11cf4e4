import type { Api } from '../kube/api.js';
import type { Reporter } from '../report/reporter.js';
import type { Clock } from '../runtime/clock.js';
import type { EventLoop } from '../runtime/event-loop.js';
import type { Log } from '../runtime/log.js';
import type { Observer } from '../runtime/observer.js';

/** Every way to act on the world outside the cache. Only code under apply/ is given it. */
export interface Effects {
  readonly api: Api;
  readonly clock: Clock;
  readonly loop: EventLoop;
  readonly log: Log;
  readonly observer: Observer;
  readonly reporter: Reporter;
}
