import { styleText } from 'node:util';
import type { Report, ReportedJob } from '../../simulation/report.js';
import { deviceTable, firstOf, someOf, table } from '../tables.js';
import { counted, printable } from '../terminal.js';

const NODES_NAMED = 6;

type Section = readonly [
  title: string,
  colour: 'green' | 'yellow' | 'red' | 'cyan',
  count: number,
  lines: readonly string[],
];

function* sectionLines(sections: readonly Section[], coloured: boolean): Iterable<string> {
  for (const [title, colour, count, lines] of sections) {
    if (count === 0) continue;
    yield coloured ? styleText(['bold', colour], title) : title;
    for (const line of lines) yield `  ${line}`;
    yield '';
  }
}

/** The result by pod. */
export function* reportLines(report: Report, coloured: boolean): Iterable<string> {
  const {
    nodes,
    alreadyBound,
    placements,
    waits,
    evictions,
    resources,
    queues,
    devices = [],
    jobs = [],
    notes,
  } = report;
  const podless = jobs.filter(({ pods, reason }) => pods === 0 && reason !== 'NoPods');
  const short = jobs.filter(({ state }) => state === 'short');
  const held = devices.filter(({ holders }) => holders > 0);
  const queueRows = queues.flatMap(({ kind, name, resources }) =>
    resources.map((use) => [`${kind}/${name}`, use.name, use.used, use.share ?? '-', use.cap ?? '-', use.waiting]),
  );
  const resourceRows = resources.map((use) => [
    use.name,
    use.used,
    use.allocatable,
    use.percent === null ? '-' : `${use.percent}%`,
    use.waiting,
  ]);
  yield* sectionLines(
    [
      [
        'Placed',
        'green',
        placements.length,
        table(['POD', 'GANG', 'NODE'], placements, (pod) => [nameOf(pod), pod.gang ?? '-', pod.node]),
      ],
      [
        'Evicted',
        'red',
        evictions.length,
        table(['POD', 'NODE', 'WHY'], evictions, (pod) => [nameOf(pod), pod.node, pod.message]),
      ],
      ['Waiting', 'yellow', waits.length, waitLines(waits)],
      ['Not admitted', 'yellow', podless.length, firstOf(podless, jobLines)],
      ['Short', 'red', short.length, firstOf(short, jobLines)],
      [
        'Resources',
        'cyan',
        resources.length,
        table(['RESOURCE', 'USED', 'ALLOCATABLE', 'USE', 'WAITING'], resourceRows, (row) => row),
      ],
      [`Devices in use, ${held.length} of ${devices.length}`, 'cyan', held.length, deviceTable(held)],
      [
        'Queues',
        'cyan',
        queueRows.length,
        table(['QUEUE', 'RESOURCE', 'USED', 'SHARE', 'CAP', 'WAITING'], queueRows, (row) => row),
      ],
      ['Notes', 'cyan', notes.length, notes.map(printable)],
    ],
    coloured,
  );
  yield [
    `${counted(placements.length, 'pod')} placed, ${waits.length} waiting, ${evictions.length} evicted and ${alreadyBound} already bound, on ${counted(nodes, 'node')}.`,
    ...(podless.length > 0 ? [`${counted(podless.length, 'group')} not admitted.`] : []),
    ...(short.length > 0 ? [`${counted(short.length, 'gang')} short.`] : []),
  ].join(' ');
}

/** The difference by job. */
export function* changeLines({ changes, jobs = [], notes }: Report, coloured: boolean): Iterable<string> {
  const { evicted } = changes!;
  const started = changes!.started.filter(({ pods }) => pods > 0);
  const admitted = changes!.started.filter(({ pods }) => pods === 0);
  const waiting = jobs.filter(
    ({ state, reason }) => state !== 'short' && reason !== null && reason !== 'NodeDown' && reason !== 'NoPods',
  );
  const short = jobs.filter(({ state }) => state === 'short');
  yield* sectionLines(
    [
      [
        'Starts',
        'green',
        started.length,
        table(['JOB', 'PODS', 'NODES'], started, (job) => [nameOf(job), `${job.pods}`, someOf(job.nodes, NODES_NAMED)]),
      ],
      [
        'Is admitted, so that its pods are made, whether or not they will fit',
        'green',
        admitted.length,
        firstOf(admitted, (job) => [nameOf(job)]),
      ],
      [
        'Is evicted',
        'red',
        evicted.length,
        table(['JOB', 'PODS', 'FOR', 'WHY'], evicted, (job) => [
          nameOf(job),
          `${job.pods}`,
          job.by ?? '-',
          job.message,
        ]),
      ],
      ['Is short', 'red', short.length, firstOf(short, jobLines)],
      ['Still waits', 'yellow', waiting.length, firstOf(waiting, jobLines)],
      ['Notes', 'cyan', notes.length, notes.map(printable)],
    ],
    coloured,
  );
  yield `Jobs: ${started.length} would start, ${new Set(evicted.map(nameOf)).size} would lose pods, ${short.length} would be short and ${waiting.length} would still wait.`;
}

function jobLines(job: ReportedJob): string[] {
  const facts = [job.queue !== null && `queue ${job.queue}`, job.gpus > 0 && counted(job.gpus, 'GPU')].filter(Boolean);
  return [`${nameOf(job)}${facts.length > 0 ? ` (${facts.join(', ')})` : ''}: ${job.reason}`, `  ${job.message}`];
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
  return firstOf([...groups.values()], ({ first, count }) => {
    const who = first.gang
      ? `gang ${first.namespace}/${first.gang} (${counted(count, 'pod')})`
      : `pod ${nameOf(first)}${count > 1 ? ` and ${count - 1} more` : ''}`;
    return [`${who}: ${first.reason}`, `  ${first.message}`];
  });
}

function nameOf({ namespace, name }: { namespace: string; name: string }): string {
  return `${namespace}/${name}`;
}
