import type { DeviceUse } from '../cache/device-use.js';
import type { Borrower } from '../inspect/view/borrowers.js';
import { columns, printable } from './terminal.js';

// Tables that several commands print.
const ROWS_MAX = 100;
const JOBS_NAMED = 5;

/** The first rows, and how many more there are. */
export function table<T>(head: readonly string[], items: readonly T[], cells: (item: T) => string[]): string[] {
  return [...columns([head, ...items.slice(0, ROWS_MAX).map(cells)]), ...leftOut(items.length)];
}

export function firstOf<T>(items: readonly T[], lines: (item: T) => string[]): string[] {
  return [...items.slice(0, ROWS_MAX).flatMap(lines).map(printable), ...leftOut(items.length)];
}

function leftOut(total: number): string[] {
  return total > ROWS_MAX ? [`... and ${total - ROWS_MAX} more, which -o json lists`] : [];
}

export function someOf(names: readonly string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export const deviceTable = (devices: readonly DeviceUse[]): string[] =>
  table(['NODE', 'DEVICE', 'TYPE', 'HOLDERS', 'USE'], devices, ({ node, id, type, holders, percent }) => [
    node ?? '-',
    id,
    type,
    `${holders}`,
    `${percent}%`,
  ]);

export const borrowerLine = ({ queue, resource, borrowed, jobs }: Borrower): string =>
  `queue ${queue}, ${borrowed} ${resource} above its own: ${someOf(jobs, JOBS_NAMED)}`;
