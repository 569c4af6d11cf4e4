// What a replay came to. Times are seconds of the trace.
import type { Played } from './player.js';

export interface Figures {
  readonly jobs: number;
  readonly neverStarted: number;
  readonly stoppedAtLimit: number;
  readonly evictions: number;
  /** From submission to the start of the last run. Null if no job started. */
  readonly waitSeconds: Readonly<Record<'mean' | 'median' | 'p95' | 'max', number>> | null;
  /** Runs that were evicted count too. */
  readonly gpuHours: number;
  /** The share of the cluster's GPUs in use, from the first submission to the last end. */
  readonly utilisation: number;
}

export interface ReplayReport {
  /** Goes up only when a field is removed or changes its meaning. */
  readonly formatVersion: 1;
  readonly resource: string;
  readonly gpus: number;
  readonly apiWrites: number;
  readonly total: Figures;
  readonly queues: readonly (Figures & { readonly name: string })[];
  /** Mean GPUs in use and waited for, in equal steps. */
  readonly timeline: readonly { readonly at: number; readonly used: number; readonly waiting: number }[];
  readonly notes: readonly string[];
  readonly jobs: readonly {
    readonly job: string;
    readonly start: number | null;
    readonly nodes: readonly string[];
    readonly expectedStart: number | null;
    readonly latestStart: number | null;
  }[];
}

const STEPS = 240;

const rounded = (value: number, digits: number): number => Number(value.toFixed(digits));

export function summarise(
  played: readonly Played[],
  origin: number,
  gpus: number,
): Pick<ReplayReport, 'total' | 'queues' | 'timeline' | 'jobs'> {
  const seconds = (ms: number | undefined): number | null => (ms === undefined ? null : (ms - origin) / 1000);
  const from = origin + 1000 * played[0]!.job.submit_s;
  const to = played.reduce(
    (latest, { runs }) => Math.max(latest, runs.at(-1)?.end ?? runs.at(-1)?.queuedAt ?? 0),
    from + 1,
  );
  const figures = (some: readonly Played[]): Figures => figuresOf(some, origin, (gpus * (to - from)) / 3_600_000);
  const byQueue = new Map<string, Played[]>();
  for (const one of played) {
    const { queue = 'default' } = one.job;
    if (!byQueue.get(queue)?.push(one)) byQueue.set(queue, [one]);
  }
  return {
    total: figures(played),
    queues: [...byQueue.keys()].sort().map((name) => ({ name, ...figures(byQueue.get(name)!) })),
    timeline: timelineOf(played, from, to).map((step) => ({ ...step, at: rounded(seconds(step.at)!, 3) })),
    jobs: played.map(({ job, runs, forecast }) => ({
      job: job.job,
      start: seconds(runs.at(-1)?.start),
      nodes: runs.at(-1)?.nodes ?? [],
      expectedStart: seconds(forecast?.expectedStart),
      latestStart: seconds(forecast?.latestStart),
    })),
  };
}

function figuresOf(played: readonly Played[], origin: number, offeredHours: number): Figures {
  const started = played.filter(({ runs }) => runs.at(-1)?.start !== undefined);
  const waits = started
    .map(({ job, runs }) => (runs.at(-1)!.start! - origin) / 1000 - job.submit_s)
    .sort((a, b) => a - b);
  const quantile = (share: number): number => rounded(waits[Math.ceil(share * waits.length) - 1]!, 3);
  const mean = rounded(waits.reduce((sum, wait) => sum + wait, 0) / waits.length, 3);
  let gpuHours = 0;
  for (const { job, runs } of played)
    for (const { start, end } of runs) if (start !== undefined) gpuHours += (job.gpus * (end! - start)) / 3_600_000;
  return {
    jobs: played.length,
    neverStarted: played.length - started.length,
    stoppedAtLimit: started.filter(({ job }) => job.duration_s > (job.limit_s ?? Infinity)).length,
    evictions: played.reduce((sum, { runs }) => sum + Math.max(0, runs.length - 1), 0),
    waitSeconds: waits.length > 0 ? { mean, median: quantile(0.5), p95: quantile(0.95), max: quantile(1) } : null,
    gpuHours: rounded(gpuHours, 3),
    utilisation: rounded(gpuHours / offeredHours, 4),
  };
}

function timelineOf(played: readonly Played[], from: number, to: number): ReplayReport['timeline'] {
  const width = (to - from) / STEPS;
  const [used, waiting] = [new Float64Array(STEPS), new Float64Array(STEPS)];
  const spread = (sums: Float64Array, gpus: number, begin: number, end: number): void => {
    const [left, right] = [(begin - from) / width, (end - from) / width];
    for (let step = Math.floor(left); step < Math.min(right, STEPS); step++)
      sums[step]! += gpus * (Math.min(right, step + 1) - Math.max(left, step));
  };
  for (const { job, runs } of played) {
    for (const { queuedAt, start, end = to } of runs) {
      spread(waiting, job.gpus, queuedAt, start ?? end);
      if (start !== undefined) spread(used, job.gpus, start, end);
    }
  }
  return Array.from(used, (sum, step) => ({
    at: from + step * width,
    used: rounded(sum, 2),
    waiting: rounded(waiting[step]!, 2),
  }));
}
