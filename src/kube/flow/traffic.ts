// How commits, reports and the Lease share the API server.
import type { Clock } from '../../runtime/clock.js';
import type { Fields, Log } from '../../runtime/log.js';
import { ConcurrencyLimit } from './concurrency-limit.js';
import type { Response } from '../transport/exchange.js';
import { Lane, type RateLimit, type Sender } from './lane.js';
import { retryAfterMs, shedsLoad } from '../replies.js';
import { LeasePriority } from './lease-priority.js';

const COMMIT_WINDOW = 96;
const REPORT_WINDOW = 48;
/** The pause when a server refuses even one call at a time, which means that it limits their rate. */
const REST_MS = 100;
/** Commits are in a rush from when one starts with this many in flight until `LULL_MS` pass without that. */
const RUSH_IN_FLIGHT = 8;
const LULL_MS = 200;
/** Reports use any gap in a rush that is this long, or a steady stream of small gangs would starve them. */
const GAP_MS = 25;
/** During a rush reports go one at a time, this far apart. */
const TRICKLE_MS = 100;
/** Reports give way to a rush, or to commits that are being refused, for this long. */
const PATIENCE_MS = 30_000;
const NOTICE_MS = 600_000;

const THROTTLED = 'The client rate limit is holding binds back; raise clientConnection.qps and burst to go faster';
const SHEDDING = 'The API server is shedding load; sending fewer calls at once';

export interface Lanes {
  readonly commit: Lane;
  readonly report: Lane;
  readonly control: Sender;
}

export function createLanes(senders: Record<keyof Lanes, Sender>, limit: RateLimit, clock: Clock, log: Log): Lanes {
  const control = new LeasePriority(senders.control, clock);
  const commits = new ConcurrencyLimit(COMMIT_WINDOW);
  const reports = new ConcurrencyLimit(REPORT_WINDOW);
  const noticedAt = new Map<string, number>();
  let rushBeganAt = -Infinity;
  let rushSeenAt = -Infinity;
  let shedBeganAt = -Infinity;
  let shedSeenAt = -Infinity;
  let reportedAt = -Infinity;

  function notice(message: string, fields: Fields): void {
    if (clock.now() - (noticedAt.get(message) ?? -Infinity) < NOTICE_MS) return;
    noticedAt.set(message, clock.now());
    log.info(message, fields);
  }

  const pauseReports = (response: Response, now: number): void => reports.rest(now + (retryAfterMs(response) ?? 1000));

  /** The refused call waits out its own Retry-After. The rest slow down but go on, so one pod cannot stall all. */
  function commitRefused(response: Response, now: number): void {
    if (commits.isLeast) commits.rest(now + REST_MS);
    commits.refused(now);
    if (now - shedSeenAt > PATIENCE_MS) shedBeganAt = now;
    shedSeenAt = now;
    if (now - shedBeganAt < PATIENCE_MS) pauseReports(response, now);
    notice(SHEDDING, { retryAfter: response.retryAfter });
  }

  const commit: Lane = new Lane(
    senders.commit,
    limit,
    {
      window: (now) => (control.isTaken(now) ? 0 : commits.at(now)),
      started(now) {
        if (commit.inFlight < Math.min(RUSH_IN_FLIGHT, commits.at(now))) return;
        if (now - rushSeenAt > LULL_MS) rushBeganAt = now;
        rushSeenAt = now;
      },
      answered(response) {
        if (shedsLoad(response)) commitRefused(response, clock.now());
        else if (commits.isReduced) commits.admitted(clock.now());
      },
      throttled: (waiting) => notice(THROTTLED, { qps: limit.qps, burst: limit.burst, waiting }),
    },
    clock,
  );

  function reportShare(now: number): number {
    if (control.isTaken(now)) return 0;
    if (now - rushSeenAt > (commit.inFlight < RUSH_IN_FLIGHT ? GAP_MS : LULL_MS)) return REPORT_WINDOW;
    if (now - rushBeganAt > PATIENCE_MS) return REPORT_WINDOW / 2;
    return now - reportedAt < TRICKLE_MS ? 0 : REPORT_WINDOW;
  }

  const report: Lane = new Lane(
    senders.report,
    limit,
    {
      window: (now) => Math.min(reports.at(now), reportShare(now)),
      started: (now) => (reportedAt = now),
      answered(response) {
        if (shedsLoad(response)) {
          // Each refusal costs a pause, so cut the limit straight to the number of calls in flight.
          reports.refused(clock.now(), report.inFlight);
          pauseReports(response, clock.now());
        } else if (reports.isReduced) reports.admitted(clock.now());
      },
    },
    clock,
  );
  return { commit, report, control };
}
