// Nothing starves: room that suits the unit at the head of the line is not given away while it waits for the rest.
import type { Burst } from './bursts.js';
import { UNCAPPED } from './full-cluster.js';
import { isLive, isWaiting, takesRoom } from './history.js';
import { goneBy } from './limits.js';
import { cpuOf, isWithinShare, leastCpuOf, useOf } from './ranks.js';
import type { Run } from './run.js';
import type { Job, Node, Pod } from './types.js';
import type { Unit } from './units.js';

const CLOCK_SLACK_MS = 2000;

/**
 * Counts how many of the head's members would have a node. That count may never fall, except by a unit that may use
 * held room. With what the scheduler knew in doubt, each start is taken to have been planned as early as it could be.
 */
export function checkNoneStarves({ history, scenario, fail }: Run, burst: Burst): void {
  const head = burst.waiting.find(({ job, pods }) => scenario.large.includes(job) && pods.every(isWaiting));
  if (!head || head.kind === 'replacement') return;
  const { job } = head;
  // A queue that is owed its share may hold the same room first, and others may then have what that hold leaves.
  const isOwed = ({ job: { queue }, needs }: Unit): boolean =>
    queue !== job.queue && isWithinShare(queue, useOf(queue, burst.residents.filter(isLive)) + leastCpuOf({ needs }));
  if (!isWithinShare(job.queue, UNCAPPED) && burst.waiting.some(isOwed)) return;
  const nodes: Node[] = history.openNodes();
  const residents: Pod[] = history.where(takesRoom);
  const lasting = residents.filter((pod) => !pod.job.finite);
  const domains = (job.oneZone ? ['a', 'b'].map((zone) => nodes.filter((node) => node.zone === zone)) : [nodes]).filter(
    (domain) => seatsFor(job, domain, lasting) === job.minimum,
  );
  const seatsBeside = (pods: Pod[]): number => Math.max(0, ...domains.map((domain) => seatsFor(job, domain, pods)));

  // Backfill: what will be gone before the head could start, by the limits of the pods that were there.
  const latestStartBeside = (pods: Pod[]): number | undefined =>
    pods
      .map(goneBy)
      .sort((a, b) => a - b)
      .find((at) => at < Infinity && seatsBeside(pods.filter((pod) => goneBy(pod) > at)) === job.minimum);
  const startsBy = latestStartBeside(burst.residents) ?? -Infinity;
  // By limits, a hold is in the zone that will be ready first. Room in the other may go, if the start is not put off.
  if (job.oneZone && (latestStartBeside(residents) ?? Infinity) <= startsBy + CLOCK_SLACK_MS) return;
  const ends = burst.residents.map(({ leftAt }) => leftAt).filter((revision) => revision < Infinity);
  const revisions = [burst.from, ...ends.sort((a, b) => a - b)];
  const leftAfter = (revision: number): Pod[] => burst.residents.filter(({ leftAt }) => leftAt > revision);
  const earliestPlan = (pods: Pod[]): number =>
    revisions.find((revision) => nodes.every((node) => freeOn(node, [...leftAfter(revision), ...pods]) >= 0)) ?? 0;
  const starts = burst.starts.map((pods) => ({ pods, at: mayUseHeldRoom(pods) ? 0 : earliestPlan(pods) }));

  const now = seatsBeside(residents);
  for (const revision of revisions) {
    const then = seatsBeside([
      ...leftAfter(revision),
      ...starts.flatMap(({ pods, at }) => (at < revision ? pods : [])),
    ]);
    if (then > now) fail('starvation', `${job.name} had room for ${then} of its members, and is left with ${now}`);
  }

  function mayUseHeldRoom(pods: Pod[]): boolean {
    const [{ job: other, boundAt }] = pods;
    const peers = history.members(other).filter((pod: Pod) => !pods.includes(pod) && pod.endedAt > boundAt);
    const running = peers.filter((pod: Pod) => pod.boundAt < boundAt).length;
    if ((running > 0 && running < other.minimum) || pods.some(({ nominatedAt }) => nominatedAt)) return true;
    if (pods.every((pod) => goneBy(pod) <= startsBy + CLOCK_SLACK_MS)) return true;
    const mayBorrow = !isWithinShare(job.queue, UNCAPPED);
    const leastUse = useOf(other.queue, burst.residents.filter(isLive)) + cpuOf(pods);
    return other.queue !== job.queue && mayBorrow && isWithinShare(other.queue, leastUse);
  }
}

/** In this profile a pod asks for as many cpus as GPUs, so either stands for both. */
const freeOn = ({ name, room }: Node, pods: Pod[]): number =>
  room.cpu - cpuOf(pods.filter(({ node }) => node === name));

function seatsFor({ shapes: [{ asks }], minimum }: Job, nodes: Node[], pods: Pod[]): number {
  const seats = nodes.reduce((sum, node) => sum + Math.floor(Math.max(0, freeOn(node, pods)) / asks.cpu), 0);
  return Math.min(minimum, seats);
}
