import type { Borrower } from '../../inspect/view/borrowers.js';
import type { JobRow } from '../../inspect/view/job-row.js';
import { JOB_STATES } from '../../inspect/view/jobs.js';
import { countIn, type QueueView } from '../../inspect/view/queues.js';
import { formatRoughly } from '../../model/quantity.js';
import { jobTable } from '../jobs/text.js';
import { borrowerLine } from '../tables.js';
import { columns, printable } from '../terminal.js';

export interface QueueDetails {
  readonly jobs: readonly JobRow[];
  readonly borrowers: readonly Borrower[];
}

const HEAD = ['NAME', 'RESOURCE', 'USED', 'SHARE', 'CAP', 'BORROWED', 'WAITING', 'JOBS', 'NOTE'];

export function queueTable(views: readonly QueueView[], everyResource: boolean): string[] {
  const rows = views.flatMap((view) => {
    const { name, depth, queue, resources, stoppedBy } = view;
    const shown = [...resources].filter(
      ([resource, { used, waiting, cap }], index) =>
        index === 0 || resource === stoppedBy || (everyResource && (used + waiting > 0n || cap !== undefined)),
    );
    const jobs = JOB_STATES.toReversed().flatMap((state) =>
      countIn(view, state) > 0 ? `${countIn(view, state)} ${state}` : [],
    );
    const title = '  '.repeat(depth - views[0]!.depth) + name;
    if (shown.length === 0)
      return [[title, ...HEAD.slice(1, -2).map(() => '-'), jobs.join(', ') || '-', queue.problem?.message ?? '']];
    return shown.map(([resource, { used, share, cap, borrowed, waiting }], index) => [
      index === 0 ? title : '',
      resource,
      ...[used, share, cap, borrowed, waiting].map((amount) =>
        amount === undefined ? '-' : formatRoughly(resource, amount),
      ),
      index === 0 ? jobs.join(', ') || '-' : '',
      resource === stoppedBy ? 'stopped by this cap' : (index === 0 && queue.problem?.message) || '',
    ]);
  });
  return columns([HEAD, ...rows]);
}

export function detailLines({ jobs, borrowers }: QueueDetails, wide: boolean): string[] {
  return [
    '',
    ...(jobs.length > 0 ? jobTable(jobs, { namespaces: true, wide }) : ['No job uses it.']),
    '',
    borrowers.length > 0 ? 'Its share is borrowed by' : 'No queue is borrowing from it.',
    ...borrowers.map((borrower) => `  ${printable(borrowerLine(borrower))}`),
  ];
}
