// Arithmetic on measured room: which domains hold the pods, how tightly, and how few will do.
import type { Domain } from './domain-capacity.js';

type Counts = readonly number[];

export const holds = ({ room }: Domain, wanted: Counts): boolean => wanted.every((count, kind) => room[kind]! >= count);

/** How many times over the domain holds its scarcest kind of pod. */
export const slack = ({ room }: Domain, wanted: Counts): number =>
  wanted.reduce((least, count, kind) => (count > 0 ? Math.min(least, room[kind]! / count) : least), Infinity);

/** How many of the pods the domain takes, at most. */
export const takes = ({ room }: Domain, wanted: Counts): number =>
  wanted.reduce((sum, count, kind) => sum + Math.min(room[kind]!, count), 0);

/**
 * The fewest domains whose room adds up, and the others, roomiest first. Those that have members cost nothing, the
 * largest follow, and the last is the tightest that will do. Undefined if all of them are not enough.
 */
export function cover(domains: readonly Domain[], wanted: Counts): { chosen: Domain[]; spare: Domain[] } | undefined {
  const ranked = domains
    .map((domain) => ({ domain, taken: takes(domain, wanted) }))
    .sort((a, b) => b.domain.anchors - a.domain.anchors || b.taken - a.taken)
    .map(({ domain }) => domain);
  const chosen = new Set<Domain>();
  let left = wanted;
  for (let domain of ranked) {
    if (takes(domain, left) === 0) continue;
    if (domain.anchors === 0 && holds(domain, left)) {
      for (const other of ranked)
        if (!chosen.has(other) && holds(other, left) && slack(other, left) < slack(domain, left)) domain = other;
    }
    const { room } = domain;
    chosen.add(domain);
    left = left.map((count, kind) => Math.max(count - room[kind]!, 0));
    if (left.every((count) => count === 0))
      return { chosen: [...chosen], spare: ranked.filter((one) => !chosen.has(one)) };
  }
  return undefined;
}
