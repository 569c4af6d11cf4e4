import type { Cluster } from '../cluster/cluster.js';
import { nameIn } from '../cluster/queues/tree.js';
import { describeGang } from '../model/group.js';
import type { Unit } from '../model/unit.js';

const GANGS_NAMED = 3;

/** Linked gangs are joined by a plus. */
export function nameOfUnit({ kind, label, names }: Unit): string {
  if (kind === 'lone' || kind === 'surplus') return label;
  const more = names.length > GANGS_NAMED ? [`${names.length - GANGS_NAMED} more`] : [];
  return [...names.slice(0, GANGS_NAMED).map(describeGang), ...more].join(' + ');
}

/** Null in a cluster that has no queues. */
export function queueOfUnit({ shares }: Cluster, { queue }: Unit): string | null {
  return shares.usage.counting && queue ? nameIn(queue) : null;
}
