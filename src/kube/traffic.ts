// How commits and reports share the API server.
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Response } from './exchange.js';
import { Lane, type RateLimit, type Sender } from './lane.js';
import { retryAfterMs } from './replies.js';

const COMMIT_WINDOW_MAX = 96;
const COMMIT_WINDOW_MIN = 8;
const REPORT_WINDOW = 48;
/** Commits are in a rush from when one starts with this many in flight until `LULL_MS` pass without that. */
const RUSH_IN_FLIGHT = 8;
const LULL_MS = 200;
/** Reports use any gap in a rush that is this long, or a steady stream of small gangs would starve them. */
const GAP_MS = 25;
/** During a rush reports go one at a time, this far apart, until it has lasted `PATIENCE_MS`. */
const TRICKLE_MS = 100;
const PATIENCE_MS = 30_000;
const THROTTLE_NOTICE_MS = 600_000;

export function createLanes(
  senders: Record<'commit' | 'report', Sender>,
  limit: RateLimit,
  clock: Clock,
  log: Log,
): Record<'commit' | 'report', Lane> {
  let commitWindow = COMMIT_WINDOW_MAX;
  let commitsInFlight = 0;
  let rushBeganAt = -Infinity;
  let rushSeenAt = -Infinity;
  let reportedAt = -Infinity;
  let reportsPausedUntil = -Infinity;
  let throttleNoticedAt = -Infinity;

  function pauseReportsIfAsked(response: Response): void {
    if (response.status === 429) reportsPausedUntil = clock.now() + (retryAfterMs(response) ?? 1000);
  }

  const commit = new Lane(
    senders.commit,
    limit,
    {
      recheckMs: 1000,
      window: () => commitWindow,
      started(now, inFlight) {
        commitsInFlight = inFlight;
        if (inFlight < RUSH_IN_FLIGHT) return;
        if (now - rushSeenAt > LULL_MS) rushBeganAt = now;
        rushSeenAt = now;
      },
      answered(response) {
        commitsInFlight--;
        // The refused call waits out its own Retry-After. The rest slow down but go on, so one pod cannot stall all.
        const wanted = response.status === 429 ? commitWindow >> 1 : commitWindow + 1;
        commitWindow = Math.max(COMMIT_WINDOW_MIN, Math.min(COMMIT_WINDOW_MAX, wanted));
        pauseReportsIfAsked(response);
      },
      throttled(waiting) {
        if (clock.now() - throttleNoticedAt < THROTTLE_NOTICE_MS) return;
        throttleNoticedAt = clock.now();
        log.info('The client rate limit is holding binds back; raise clientConnection.qps and burst to go faster', {
          qps: limit.qps,
          burst: limit.burst,
          waiting,
        });
      },
    },
    clock,
  );

  const report = new Lane(
    senders.report,
    limit,
    {
      recheckMs: GAP_MS,
      window(now) {
        if (now < reportsPausedUntil) return 0;
        if (now - rushSeenAt > (commitsInFlight < RUSH_IN_FLIGHT ? GAP_MS : LULL_MS)) return REPORT_WINDOW;
        if (now - rushBeganAt > PATIENCE_MS) return REPORT_WINDOW / 2;
        return now - reportedAt < TRICKLE_MS ? 0 : REPORT_WINDOW;
      },
      started: (now) => (reportedAt = now),
      answered: pauseReportsIfAsked,
    },
    clock,
  );
  return { commit, report };
}
