import type { Cluster } from '../cluster/cluster.js';
import type { Committer } from '../commit/committer.js';
import type { Api } from '../kube/api.js';
import type { Extenders } from '../kube/extenders.js';
import type { Planner } from '../plan/planner.js';
import type { Backoffs } from '../queue/backoffs.js';
import type { Line } from '../queue/line.js';
import type { Reporter } from '../report/reporter.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Observer } from '../runtime/observer.js';
import type { Turns } from './turns.js';

/** What the pieces of the scheduler's loop work with. */
export interface Parts {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  readonly observer: Observer;
  readonly extenders: Extenders | undefined;
  readonly cluster: Cluster;
  readonly planner: Planner;
  readonly line: Line;
  readonly backoffs: Backoffs;
  readonly committer: Committer;
  readonly reporter: Reporter;
  readonly turns: Turns;
}
