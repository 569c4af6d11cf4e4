// Order under load: no unit takes room that a better-ranked waiting unit could have used.
import type { Burst } from './bursts.js';
import { allOf, canMeet } from './fit.js';
import { UNCAPPED } from './full-cluster.js';
import { type History, isLive } from './history.js';
import { cpuOf, isAhead, isWithinShare, leastCpuOf, mostCpuOf, useOf } from './ranks.js';
import type { Run } from './run.js';
import type { Job, Node, Pod } from './types.js';
import { type Unit, unitOf } from './units.js';

/** Binds land in another order than they were planned in, so a rival that starts this soon was not passed over. */
const AT_ONCE_MS = 500;

/**
 * A rival counts only if it fits in the very room that the winner took. It then needs no more quota than the winner
 * did, and no hold bars it that did not bar the winner.
 */
export function checkOrder({ history, scenario, fail }: Run, burst: Burst): void {
  for (const pods of burst.starts) {
    const winner = burst.waiting.find((unit) => unit.pods.includes(pods[0])) ?? newcomer(history, pods);
    // A gang that runs is owed its replacements, whatever is held.
    if (winner.kind === 'replacement') continue;
    const room = scenario.nodes.flatMap((node: Node) => {
      const here = pods.filter((pod) => pod.node === node.name);
      return here.length > 0 ? { ...node, room: { cpu: cpuOf(here), gpu: cpuOf(here), pods: Infinity } } : [];
    });
    const waitedOn = (pod: Pod): boolean => pod.endedAt > pods[0].boundAt && pod.boundMs > pods[0].boundMs + AT_ONCE_MS;
    const rival = burst.waiting.find(
      (unit) =>
        (unit.kind === 'lone' || unit.kind === 'minimum') &&
        unit.pods.every(waitedOn) &&
        leastCpuOf(unit) <= cpuOf(pods) &&
        // A shorter job may be let into held room.
        !(runSeconds(winner.job) < runSeconds(unit.job) + 1) &&
        outranks(history, burst, unit, winner) &&
        canMeet(unit.needs, room, []),
    );
    if (rival) fail('order', `${pods.map(({ name }) => name)} took room that ${rival.job.name} could have used`);
  }
}

const runSeconds = ({ limit, graceSeconds }: Job): number => (limit?.seconds ?? Infinity) + graceSeconds;

function newcomer(history: History, pods: Pod[]): Unit {
  const [{ job, boundAt }] = pods;
  const peers = history.members(job).filter((pod: Pod) => pod.boundAt < boundAt && pod.endedAt > boundAt);
  const joins = peers.some((pod: Pod) => !pods.includes(pod));
  const kind = !job.dialect ? 'lone' : !joins ? 'minimum' : peers.length < job.minimum ? 'replacement' : 'surplus';
  return unitOf(history, job, kind, [allOf(pods)]);
}

function outranks(history: History, burst: Burst, rival: Unit, winner: Unit): boolean {
  const [ours, theirs] = [rival.job.queue, winner.job.queue];
  // Room that was won by evictions yields only to a higher priority.
  const evicted = winner.pods.some(({ nominatedAt }) => nominatedAt);
  if (ours === theirs) return evicted ? rival.job.priority > winner.job.priority : isAhead(rival, winner);

  // Between queues, the one that was below its share throughout goes before the one that never was.
  const mayHaveCounted = (pod: Pod) => pod.leftAt > burst.from && (pod.node || pod.nominatedAt);
  return (
    rival.job.priority > winner.job.priority &&
    !evicted &&
    // Only a cap lets a hold in the rival's own queue keep quota from it.
    ours!.cap === UNCAPPED &&
    isWithinShare(ours, useOf(ours, history.where(mayHaveCounted)) + mostCpuOf(rival)) &&
    !isWithinShare(theirs, useOf(theirs, burst.residents.filter(isLive)) + 1)
  );
}
