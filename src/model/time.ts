// What pods, groups, queues and nodes say about time.
import { parseDuration } from './duration.js';
import { type Complain, type Fields, integer, quote, text } from './raw.js';

export const TIME_LIMIT = 'tutti.scheduler/time-limit';
export const UNAVAILABLE_FROM = 'tutti.scheduler/unavailable-from';
export const EXPECTED_START = 'tutti.scheduler/expected-start';
export const LATEST_START = 'tutti.scheduler/latest-start';
const EVICT_AFTER = 'tutti.scheduler/evict-after';
const EVICT_AFTER_VERSION = 'v1';

const DEFAULT_GRACE_SECONDS = 30;
/** Ten years. The bound keeps sums of limits within the dates that can be printed. */
export const LONGEST_LIMIT_MS = 87_600 * 3_600_000;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

/** What a pod itself says about how long it may run. */
export interface Lifetime {
  /** `activeDeadlineSeconds`, which the kubelet enforces. */
  readonly deadlineMs: number | undefined;
  /** The time-limit annotation, which only an eviction can enforce. */
  readonly timeLimitMs: number | undefined;
  readonly graceMs: number;
  readonly problem: string | undefined;
}

/** When a waiting job will start, in milliseconds since the epoch. */
export interface Forecast {
  readonly expectedStart: number;
  readonly latestStart: number;
}

/** `kept` is returned if it is equal to the result. */
export function parseLifetime(spec: Fields, annotations: Fields, kept: Lifetime | undefined): Lifetime {
  let problem: string | undefined;
  const timeLimitMs = parseTimeLimit(annotations, (message) => (problem = message));
  const deadline = integer(spec.activeDeadlineSeconds) ?? 0;
  const deadlineMs = deadline > 0 ? Math.min(1000 * deadline, LONGEST_LIMIT_MS) : undefined;
  const grace = integer(spec.terminationGracePeriodSeconds) ?? DEFAULT_GRACE_SECONDS;
  const graceMs = Math.min(1000 * Math.max(0, grace), LONGEST_LIMIT_MS);
  const same =
    kept?.graceMs === graceMs &&
    kept.deadlineMs === deadlineMs &&
    kept.timeLimitMs === timeLimitMs &&
    kept.problem === problem;
  return same ? kept : { deadlineMs, timeLimitMs, graceMs, problem };
}

export function parseTimeLimit(annotations: Fields, complain: Complain): number | undefined {
  const written = text(annotations[TIME_LIMIT]);
  if (written === undefined) return undefined;
  const limitMs = parseDuration(written.trim()) ?? 0;
  if (limitMs >= 1000 && limitMs <= LONGEST_LIMIT_MS) return Math.round(limitMs);
  complain(`${TIME_LIMIT} is ${quote(written)}, but must be a duration from 1s to 87600h, such as 90m or 48h`);
  return undefined;
}

/**
 * Rides on the bind of a pod that tutti will hold to its time limit, so that the next leader does too. The UID keeps
 * it from applying to a pod that is made from a copy of this one.
 */
export const encodeEvictAfter = (ms: number, uid: string): Record<string, string> => ({
  [EVICT_AFTER]: `${EVICT_AFTER_VERSION} ${formatTimestamp(Math.ceil(ms / 1000) * 1000)} ${uid}`,
});

export function parseEvictAfter(annotations: Fields, uid: string): number | undefined {
  const [version, time, owner] = text(annotations[EVICT_AFTER])?.split(' ') ?? [];
  return (version === EVICT_AFTER_VERSION && owner === uid && parseTimestamp(time!)) || undefined;
}

/** NaN if the annotation is there and is not a time. */
export function parseUnavailableFrom(annotations: Fields): number | undefined {
  const written = text(annotations[UNAVAILABLE_FROM]);
  return written === undefined ? undefined : parseTimestamp(written);
}

/** The forecast that was last written on an object. */
export function parseForecast(annotations: Fields): Forecast | undefined {
  if (annotations[EXPECTED_START] === undefined && annotations[LATEST_START] === undefined) return undefined;
  const read = (key: string): number => parseTimestamp(text(annotations[key]) ?? '');
  return { expectedStart: read(EXPECTED_START), latestStart: read(LATEST_START) };
}

/** RFC 3339, to the second. */
export function formatTimestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** `Date.parse` alone would guess at other forms, read them in local time, and take February 30 for March 2. */
function parseTimestamp(written: string): number {
  const [whole, day] = RFC_3339.exec(written.trim()) ?? [];
  return whole && new Date(day!).toJSON()?.startsWith(day!) ? Date.parse(whole.toUpperCase()) : NaN;
}

export const timesOfForecast = ({ expectedStart, latestStart }: Forecast): Record<keyof Forecast, string> => ({
  expectedStart: formatTimestamp(expectedStart),
  latestStart: formatTimestamp(latestStart),
});
