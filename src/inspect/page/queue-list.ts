import { badge, element, meter, spread } from './dom.js';
import type { Queue, QueueResource } from './snapshot.js';

/** A cap that is further off than this many times the use or the share would flatten the bar. */
const FURTHEST_CAP = 4;
/** A resource is shown beside the chosen one once it is this near to its cap. */
const NEAR_CAP = 0.8;

/** Each bar has its own scale. */
function queueBar({ used, share, cap }: QueueResource): HTMLElement {
  const reach = Math.max(used, share ?? 0);
  const shownCap = cap !== null && (reach === 0 || cap <= FURTHEST_CAP * reach) ? cap : null;
  const scale = shownCap === null ? 1.25 * reach || 1 : Math.max(reach, shownCap) || 1;
  const bar = meter(Math.min(used, share ?? used) / scale);
  const mark = (className: string, from: number, to = from): void => {
    const span = bar.appendChild(element('span', className));
    span.style.left = `${(100 * from) / scale}%`;
    if (to > from) span.style.width = `${(100 * (to - from)) / scale}%`;
  };
  if (share !== null && used > share) mark('borrowed', share, used);
  if (share !== null) mark('share', share);
  if (shownCap !== null) mark('cap', shownCap);
  return bar;
}

export function queueRows(queues: readonly Queue[], resource: string): HTMLElement[] {
  const path: string[] = [];
  return queues.map(({ name, depth, open, stoppedBy, resources }) => {
    path.splice(depth, Infinity, name);
    const title = element(
      'div',
      '',
      element(
        'span',
        'muted',
        path
          .slice(0, -1)
          .map((parent) => `${parent} › `)
          .join(''),
      ),
      element('b', '', name),
      open ? '' : badge('closed', 'warning'),
      stoppedBy === null ? '' : badge(`stopped by its ${stoppedBy} cap`, 'warning'),
    );
    const shown = resources.filter(
      (one) => one.name === resource || one.name === stoppedBy || (one.cap && one.used >= NEAR_CAP * one.cap),
    );
    const bars = shown.flatMap((one) => [
      spread(element('span', 'muted', one.name), element('span', '', one.figures.join(' · '))),
      queueBar(one),
    ]);
    return element('li', '', title, ...bars);
  });
}
