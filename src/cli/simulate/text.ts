import { styleText } from 'node:util';
import type { Report, ReportedPod } from '../../sim/report.js';
import { columns, counted, printable } from '../terminal.js';

const ROWS_MAX = 100;

type Colour = 'green' | 'yellow' | 'red' | 'cyan';

export function* reportLines(report: Report, coloured: boolean): Iterable<string> {
  const { nodes, alreadyBound, placements, waits, evictions, resources, queues, notes } = report;
  function* section(title: string, colour: Colour, count: number, lines: readonly string[]): Iterable<string> {
    if (count === 0) return;
    yield coloured ? styleText(['bold', colour], title) : title;
    for (const line of lines) yield `  ${line}`;
    yield '';
  }

  yield* section(
    'Placed',
    'green',
    placements.length,
    table(['POD', 'GANG', 'NODE'], placements, (pod) => [nameOf(pod), pod.gang ?? '-', pod.node]),
  );
  yield* section(
    'Evicted',
    'red',
    evictions.length,
    table(['POD', 'NODE', 'WHY'], evictions, (pod) => [nameOf(pod), pod.node, pod.message]),
  );
  yield* section('Waiting', 'yellow', waits.length, waitLines(waits));
  yield* section(
    'Resources',
    'cyan',
    resources.length,
    table(['RESOURCE', 'USED', 'ALLOCATABLE', 'USE', 'WAITING'], resources, (use) => [
      use.name,
      use.used,
      use.allocatable,
      use.percent === null ? '-' : `${use.percent}%`,
      use.waiting,
    ]),
  );
  const queueRows = queues.flatMap((queue) =>
    queue.resources.map((use) => [
      `${queue.kind}/${queue.name}`,
      use.name,
      use.used,
      use.share ?? '-',
      use.cap ?? '-',
      use.waiting,
    ]),
  );
  yield* section(
    'Queues',
    'cyan',
    queueRows.length,
    table(['QUEUE', 'RESOURCE', 'USED', 'SHARE', 'CAP', 'WAITING'], queueRows, (row) => row),
  );
  yield* section('Notes', 'cyan', notes.length, notes.map(printable));
  yield `${counted(placements.length, 'pod')} placed, ${waits.length} waiting, ${evictions.length} evicted and ${alreadyBound} already bound, on ${counted(nodes, 'node')}.`;
}

/** The members of a gang that wait for one reason share an entry, as do the lone pods of a namespace. */
function waitLines(waits: Report['waits']): string[] {
  const groups = new Map<string, { first: Report['waits'][number]; count: number }>();
  for (const wait of waits) {
    const key = JSON.stringify([wait.namespace, wait.gang, wait.reason, wait.message]);
    const group = groups.get(key) ?? { first: wait, count: 0 };
    groups.set(key, group);
    group.count++;
  }
  const lines = [...groups.values()].slice(0, ROWS_MAX).flatMap(({ first, count }) => {
    const who = first.gang
      ? `gang ${first.namespace}/${first.gang} (${counted(count, 'pod')})`
      : `pod ${nameOf(first)}${count > 1 ? ` and ${count - 1} more` : ''}`;
    return [`${who}: ${first.reason}`, `  ${first.message}`].map(printable);
  });
  return [...lines, ...leftOut(groups.size)];
}

function table<T>(head: readonly string[], items: readonly T[], cells: (item: T) => string[]): string[] {
  return [...columns([head, ...items.slice(0, ROWS_MAX).map(cells)]), ...leftOut(items.length)];
}

function leftOut(total: number): string[] {
  return total > ROWS_MAX ? [`... and ${total - ROWS_MAX} more, which -o json lists`] : [];
}

function nameOf({ namespace, name }: ReportedPod): string {
  return `${namespace}/${name}`;
}
