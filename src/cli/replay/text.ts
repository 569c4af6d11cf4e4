import { formatDuration } from '../../model/duration.js';
import type { Figures, ReplayReport } from '../../sim/trace/report.js';
import { columns, counted, printable } from '../terminal.js';

const HEAD = [
  'QUEUE',
  'JOBS',
  'MEAN WAIT',
  'MEDIAN',
  'P95',
  'LONGEST',
  'GPU-HOURS',
  'UTILISATION',
  'EVICTIONS',
  'AT LIMIT',
];

function rowOf(
  name: string,
  { jobs, waitSeconds, gpuHours, utilisation, evictions, stoppedAtLimit }: Figures,
): string[] {
  const waits = (['mean', 'median', 'p95', 'max'] as const).map((key) =>
    waitSeconds ? formatDuration(1000 * waitSeconds[key]) : '-',
  );
  return [
    name,
    jobs,
    ...waits,
    gpuHours.toFixed(1),
    `${(100 * utilisation).toFixed(1)}%`,
    evictions,
    stoppedAtLimit,
  ].map(String);
}

export const tableOf = ({ queues, total }: ReplayReport): string[][] => [
  HEAD,
  ...queues.map((queue) => rowOf(queue.name, queue)),
  rowOf('(all)', total),
];

export function summaryOf({ total: { jobs, neverStarted }, gpus, resource }: ReplayReport): string {
  return `${counted(jobs - neverStarted, 'job')} ran on ${gpus} ${resource}${neverStarted > 0 ? `, and ${neverStarted} never started` : ''}.`;
}

export function replayLines(report: ReplayReport): string[] {
  return [
    ...columns(tableOf(report)),
    '',
    ...report.notes.map((note) => `Note: ${printable(note)}`),
    summaryOf(report),
  ];
}
