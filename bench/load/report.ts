import { figure, row } from '../output.js';
import type { Options } from './options.js';
import type { Percentiles } from './scorecard.js';

export interface Moment {
  readonly seconds: number;
  readonly bound: number;
  readonly waiting: number;
  readonly cpuSeconds: number | undefined;
  readonly rssMiB: number | undefined;
}

export interface Outcome {
  readonly name: string;
  readonly bound: number;
  /** Up to the last bind: from the start of the workload, which for a backlog is the entrant's, and from the first bind. */
  readonly podsPerSecond: number | undefined;
  readonly bindsPerSecond: number | undefined;
  readonly podWaitMs: Percentiles | undefined;
  readonly gangWaitMs: Percentiles | undefined;
  readonly cpuSeconds: number | undefined;
  readonly cpuMsPerPod: number | undefined;
  readonly peakMiB: number | undefined;
  readonly writes: Readonly<Record<string, number>> | undefined;
  readonly problems: readonly string[];
  readonly timeline: readonly Moment[];
}

export const RANKS = ['p50', 'p90', 'p99', 'max'] as const;

type Line = readonly [label: string, value: (outcome: Outcome) => number | undefined];

export function titleOf({ mode, workload, pods, nodes, running, rate, gangSize }: Options): string {
  if (mode === 'full') return `jobs ending on ${figure(nodes)} full nodes`;
  const what = workload === 'gangs' ? `pods in gangs of ${gangSize}` : `${workload} pods`;
  const how = { backlog: 'as a backlog', steady: `at ${figure(rate)} a second`, latency: 'one at a time' }[mode];
  return `${figure(pods)} ${what} ${how}, on ${figure(nodes)} nodes${running ? ` that run ${figure(running)}` : ''}`;
}

/** A column for each entrant. The first one's figures are also given as a multiple of each other's. */
export function tableOf(outcomes: readonly Outcome[]): string {
  const writes = new Set(outcomes.flatMap((outcome) => Object.keys(outcome.writes ?? {})));
  const lines: Line[] = [
    ['pods bound', ({ bound }) => bound],
    ['pods a second', ({ podsPerSecond }) => podsPerSecond],
    ['binds a second', ({ bindsPerSecond }) => bindsPerSecond],
    ...RANKS.map((rank): Line => [`pod wait ${rank}, ms`, ({ podWaitMs }) => podWaitMs?.[rank]]),
    ...RANKS.map((rank): Line => [`gang wait ${rank}, ms`, ({ gangWaitMs }) => gangWaitMs?.[rank]]),
    ['CPU ms a pod', ({ cpuMsPerPod }) => cpuMsPerPod],
    ['peak MiB', ({ peakMiB }) => peakMiB],
    ...[...writes].sort().map((key): Line => [key, (outcome) => outcome.writes && (outcome.writes[key] ?? 0)]),
  ];
  const names = outcomes.map(({ name }) => name);
  const header = ['', ...names, ...names.slice(1).map((name) => `${names[0]} / ${name}`)];
  const widths = header.map(({ length }, column) => (column === 0 ? -22 : Math.max(length, 9)));
  const body = lines.flatMap(([label, valueOf]) => {
    const values = outcomes.map(valueOf);
    const ratios = values.slice(1).map((value) => (value && values[0] ? values[0] / value : undefined));
    return values.some((value) => value !== undefined)
      ? row(widths, [label, ...[...values, ...ratios].map(figure)])
      : [];
  });
  const verdicts = outcomes.map(
    ({ name, problems }) => `${name}: ${problems.join('; ') || 'no node overfilled and no gang partly bound'}`,
  );
  return [row(widths, header), ...body, '', ...verdicts].join('\n');
}
