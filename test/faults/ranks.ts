// How units rank, as far as their objects show it. Where they leave doubt, a rank is a range.
import type { Pod, Queue } from './types.js';
import type { Unit } from './units.js';

export const cpuOf = (pods: readonly Pick<Pod, 'shape'>[]): number =>
  pods.reduce((sum, { shape }) => sum + shape.asks.cpu, 0);

export const useOf = (queue: Queue | undefined, residents: readonly Pod[]): number =>
  cpuOf(residents.filter(({ job }) => job.queue === queue));

/** The least cpu with which the unit could start. */
export const leastCpuOf = ({ needs }: Pick<Unit, 'needs'>): number =>
  cpuOf(
    needs.flatMap(({ waiting, counted, minimum }) =>
      waiting.toSorted((a, b) => a.shape.asks.cpu - b.shape.asks.cpu).slice(0, Math.max(0, minimum - counted.length)),
    ),
  );

export const mostCpuOf = ({ job, kind, pods }: Unit): number =>
  Math.max(cpuOf(pods), kind === 'minimum' ? (job.promised ?? 0) : 0);

/** Whether the queue would be within its share if it used this much cpu. */
export const isWithinShare = (queue: Queue | undefined, cpu: number): boolean => cpu <= (queue?.deserved ?? -1);

/** For two units of one queue: whether the first is sure to go before the second. */
export function isAhead(one: Unit, other: Unit): boolean {
  if (one.job.priority !== other.job.priority) return one.job.priority > other.job.priority;
  if (other.kind === 'replacement') return false;
  // Within a priority, minimums go before surplus members whatever their ages.
  if (one.kind === 'surplus' && other.kind !== 'surplus') return false;
  return !one.job.ranksBySize && one.created.latest < other.created.earliest;
}

/** Whose holds may bar the unit, by the shares, priorities and ages in the table of who may use kept room. */
export function mayBeBarredBy(unit: Unit, residents: readonly Pod[]): (owner: Unit) => boolean {
  const { queue, priority } = unit.job;
  // A share of cpu alone is no claim on GPUs.
  const hasClaim = queue?.sharesGpus || unit.pods.every(({ shape }) => !shape.asks.gpu);
  const isWithin = hasClaim && isWithinShare(queue, useOf(queue, residents) + mostCpuOf(unit));
  return (owner) => {
    if (owner.job.queue === queue) return owner !== unit && !isAhead(unit, owner);
    // Shares by weight move with demand, so either queue may have been within its own.
    if (owner.job.queue?.weight) return true;
    // Whether an owner borrows is fixed when it gets its hold, when its queue may have used anything.
    const ownerMayBeWithin = isWithinShare(owner.job.queue, leastCpuOf(owner));
    return isWithin === ownerMayBeWithin ? owner.job.priority >= priority : ownerMayBeWithin;
  };
}
