import type { JobRow } from '../../inspect/view/job-row.js';
import { someOf } from '../tables.js';
import { columns } from '../terminal.js';

const NODES_NAMED = 3;
const LONGEST_MESSAGE = 80;

/** As kubectl's ages: the largest unit that there are two of. */
function ageOf(ms: number): string {
  const units = [
    ['d', 86_400_000],
    ['h', 3_600_000],
    ['m', 60_000],
  ] as const;
  const [suffix, size] = units.find(([, size]) => ms >= 2 * size) ?? ['s', 1000];
  return `${Math.max(0, Math.floor(ms / size))}${suffix}`;
}

function detailsOf({ state, nodes, reason, message }: JobRow, wide: boolean): string {
  const lead = message?.split(/\. (?=[A-Z\d])/)[0] ?? '';
  const brief = lead.length > LONGEST_MESSAGE ? `${lead.slice(0, LONGEST_MESSAGE - 3)}...` : lead;
  const why = reason && (wide || state !== 'running' ? `(${reason}: ${wide ? message : brief})` : `(${reason})`);
  return [someOf(nodes, wide ? Infinity : NODES_NAMED), why].filter(Boolean).join(' ');
}

export function jobTable(
  rows: readonly JobRow[],
  { namespaces, wide }: { namespaces: boolean; wide: boolean },
): string[] {
  const now = Date.now();
  const fromNow = (time: string | null): string => (time ? `in ${ageOf(Date.parse(time) - now)}` : '-');
  const cells: [title: string, shown: boolean, cell: (row: JobRow) => string][] = [
    ['NAMESPACE', namespaces, (row) => row.namespace],
    ['NAME', true, (row) => row.name],
    ['OWNER', wide, (row) => row.owner ?? '-'],
    ['QUEUE', true, (row) => row.queue ?? '-'],
    ['PRIORITY', true, (row) => `${row.priority}`],
    ['STATE', true, (row) => row.state],
    [
      'PODS',
      true,
      (row) => `${row.running}/${row.state === 'running' ? row.pods : Math.max(row.pods, row.minimum ?? 0)}`,
    ],
    ['GPUS', true, (row) => `${row.gpus}`],
    ['AGE', true, (row) => ageOf(now - Date.parse(row.createdAt))],
    ['LINE', true, (row) => `${row.position ?? '-'}`],
    ['START', true, (row) => fromNow(row.expectedStart)],
    ['LATEST', wide, (row) => fromNow(row.latestStart)],
    ['NODES (REASON)', true, (row) => detailsOf(row, wide)],
  ];
  const shown = cells.filter(([, isShown]) => isShown);
  return columns([shown.map(([title]) => title), ...rows.map((row) => shown.map(([, , cell]) => cell(row)))]);
}
