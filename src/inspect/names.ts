import type { Cache } from '../cache/cache.js';
import { nameIn } from '../cache/quota/queue-tree.js';
import { describeGang } from '../model/group.js';
import type { Unit } from '../model/unit.js';

const GANGS_NAMED = 3;

/** Linked gangs are joined by a plus. */
export function nameOfUnit({ kind, label, names }: Unit): string {
  if (kind === 'lone' || kind === 'surplus') return label;
  const more = names.length > GANGS_NAMED ? [`${names.length - GANGS_NAMED} more`] : [];
  return [...names.slice(0, GANGS_NAMED).map(describeGang), ...more].join(' + ');
}

/** Null in a cache that has no queues. */
export function queueOfUnit({ quotas }: Cache, { queue }: Unit): string | null {
  return quotas.usage.counting && queue ? nameIn(queue) : null;
}
