import type { JobState } from '../view/job-row.js';
import { element, meter } from './dom.js';
import { counted, formatNumber, formatPercent, formatUse, sumOf } from './format.js';
import type { Snapshot } from './snapshot.js';
const TOTALS_SHOWN = 3;

export function totalTiles({ nodes, used, down, jobs, waiting }: Snapshot): HTMLElement[] {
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
  const count = (wanted: JobState): number =>
    jobs.filter(({ state, reason }) => state === wanted && reason !== 'NoPods').length;
  const others = (['short', 'gated'] as const).flatMap((state) =>
    count(state) > 0 ? `${formatNumber(count(state))} ${state}` : [],
  );
  return [
    tile(
      'nodes',
      formatNumber(nodes.names.length),
      `${formatNumber(sumOf(nodes.cordoned))} cordoned, ${formatNumber(sumOf(down))} not ready`,
    ),
    ...resources,
    tile('waiting jobs', formatNumber(count('waiting')), [counted(waiting.pods, 'pod'), ...others].join(', ')),
  ];
}
