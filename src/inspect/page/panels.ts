// The parts of the page that are text.
import { element, meter } from './dom.js';
import { counted, formatAmount, formatNumber, formatPercent, formatTime, formatUse } from './format.js';
import type { Queue, Snapshot, Waiting, WaitingRow } from './snapshot.js';

const TOTALS_SHOWN = 3;
const DETAILS_SHOWN = 6;

const sumOf = (column: readonly number[]): number => column.reduce((total, amount) => total + amount, 0);

export function totalTiles({ nodes, used, waiting }: Snapshot): HTMLElement[] {
  const tile = (title: string, figure: string, note: string, ...more: HTMLElement[]): HTMLElement =>
    element(
      'div',
      'card tile',
      element('h2', '', title),
      element('b', '', figure),
      element('span', 'muted', note),
      ...more,
    );
  const resources = nodes.resources.slice(0, TOTALS_SHOWN).map(({ name, total }, index) => {
    const [taken, whole] = [sumOf(used[index]!), sumOf(total)];
    return tile(name, formatPercent(taken, whole), formatUse(name, taken, whole), meter(taken / whole));
  });
  return [
    tile('nodes', formatNumber(nodes.names.length), `${formatNumber(sumOf(nodes.cordoned))} cordoned`),
    ...resources,
    tile('waiting', formatNumber(waiting.pods), waiting.pods === 1 ? 'pod' : 'pods'),
  ];
}

export function nodeDetails({ nodes, used }: Snapshot, node: number): HTMLElement[] {
  const line = (name: string, value: string): HTMLElement =>
    element('div', 'spread', element('span', 'muted', name), element('span', '', value));
  const resources = nodes.resources.flatMap(({ name, total }, index) =>
    total[node] ? line(name, formatUse(name, used[index]![node]!, total[node])) : [],
  );
  const labels = nodes.labels.flatMap(({ key, values, at }) => (at[node]! < 0 ? [] : line(key, values[at[node]!]!)));
  const cordoned = nodes.cordoned[node] ? element('span', 'badge warning', 'cordoned') : '';
  return [
    element('div', 'spread', element('b', '', nodes.names[node]!), cordoned),
    element('div', 'part', ...resources),
    element('div', 'part', ...labels.slice(0, DETAILS_SHOWN)),
  ];
}

/** All bars have one scale, so that queues can be compared. */
export function queueRows(queues: readonly Queue[], resource: string): HTMLElement[] {
  const uses = queues.map(
    ({ resources }) => resources.find(({ name }) => name === resource) ?? { used: 0, share: null, cap: null },
  );
  const scale = uses.reduce((most, { used, share, cap }) => Math.max(most, used, share ?? 0, cap ?? 0), 1);
  return queues.map(({ name, depth, open }, index) => {
    const { used, share, cap } = uses[index]!;
    const bar = meter(Math.min(used, share ?? used) / scale);
    const mark = (className: string, from: number, to = from): void => {
      const span = bar.appendChild(element('span', className));
      span.style.left = `${(100 * from) / scale}%`;
      if (to > from) span.style.width = `${(100 * (to - from)) / scale}%`;
    };
    if (share !== null && used > share) mark('borrowed', share, used);
    if (share !== null) mark('share', share);
    if (cap !== null) mark('cap', cap);

    const figures = Object.entries({ used, share, cap }).flatMap(([word, amount]) =>
      amount === null ? [] : `${word} ${formatAmount(resource, amount)}`,
    );
    const title = element('b', '', name, open ? '' : element('span', 'badge warning', 'closed'));
    title.style.paddingLeft = `${Math.min(depth, 6)}em`;
    return element('li', '', element('div', 'spread', title, element('span', 'muted', figures.join(' · '))), bar);
  });
}

export function waitingRows({ rows, rowCount }: Waiting): HTMLElement[] {
  if (rows.length === 0) return [element('li', 'muted', 'Nothing is waiting.')];
  const more = rowCount - rows.length;
  return [...rows.map(waitingRow), ...(more > 0 ? [element('li', 'muted', `and ${formatNumber(more)} more`)] : [])];
}

function waitingRow({ name, isGang, pods, queue, priority, createdAt, reason, message }: WaitingRow): HTMLElement {
  const facts = [
    isGang ? `gang of ${counted(pods, 'pod')}` : counted(pods, 'pod'),
    queue !== null && `queue ${queue}`,
    priority !== 0 && `priority ${formatNumber(priority)}`,
    `since ${formatTime(createdAt)}`,
  ];
  const tone = /^(Invalid|SchedulerError)$/.test(reason) ? 'error' : reason === 'Unschedulable' ? 'warning' : '';
  return element(
    'li',
    '',
    element('div', 'spread', element('b', '', name), element('span', `badge ${tone}`, reason)),
    element('div', 'muted', facts.filter(Boolean).join(' · ')),
    element('p', '', message),
  );
}
