// Whether pods fit, by trying everything.
import { meet } from './history.js';
import { leastCpuOf } from './ranks.js';
import type { Node, Pod } from './types.js';

/** The pods on a node, and those elsewhere in its zone that keep others out, which take none of its room. */
export const neighboursOn = ({ name, zone }: Node, residents: readonly Pod[]): Pod[] =>
  residents
    .filter((pod) => pod.node === name || (pod.job.shuns && pod.zone === zone))
    .map((pod) => (pod.node === name ? pod : { ...pod, shape: { asks: {} } }));

/** The rule that a pod breaks on a node beside these neighbours, if any. */
export function brokenRule({ job, shape }, node, neighbours) {
  if (shape.zone && shape.zone !== node.zone) return 'its node selector';
  if (shape.pinned && shape.pinned !== node.name) return 'its volume';
  if (node.tainted && !shape.tolerant) return 'a taint';
  for (const resource in shape.asks) {
    const used = neighbours.reduce((sum, other) => sum + (other.shape.asks[resource] ?? 0), shape.asks[resource]);
    if (shape.asks[resource] > 0 && used > node.room[resource]) return `the node's ${resource}`;
  }
  if (shape.hostPort && neighbours.some((other) => other.shape.hostPort)) return 'a host port';
  if (neighbours.some((other) => other.job === job && (shape.apart || other.shape.apart))) return 'anti-affinity';
  if (neighbours.some((other) => other.job.shuns === job)) return "another pod's anti-affinity";
  return undefined;
}

/**
 * Whether every need can be met at once on `nodes`, around `residents`. A need is `{ job, counted, waiting, minimum }`:
 * the members that count already, and those to choose from. `accepts` is asked of each need's pods, with their nodes.
 */
export function canMeet(needs, nodes, residents, accepts?: (placed: Pod[]) => boolean) {
  if (!needs[0].waiting[0]?.job.oneZone) return canSeat(needs, nodes, residents, accepts);
  return ['a', 'b'].some((zone) =>
    canSeat(
      needs,
      nodes.filter((node) => node.zone === zone),
      residents,
      accepts,
    ),
  );
}

function canSeat(needs, nodes, residents, accepts) {
  // Without this bound, a unit that only its cap keeps out would be tried in every placement.
  const job = needs.flatMap(({ waiting }) => waiting)[0]?.job;
  const least = { job, shape: { asks: { cpu: leastCpuOf({ needs }) } }, endedAt: Infinity };
  if (job && !withinCap([...residents, least], [least])) return false;
  const seated = nodes.map((node) => neighboursOn(node, residents));
  const placed = (pod: Pod): Pod => ({ ...pod, node: nodes[seated.findIndex((pods) => pods.includes(pod))].name });
  const search = (at, chosen, next, firstNode) => {
    if (at === needs.length) return true;
    const { job, counted, waiting, minimum } = needs[at];
    const members = [...counted, ...chosen];
    if (meet(job, members, minimum))
      return (
        withinCap([...residents, ...seated.flat()], chosen) &&
        (!accepts || accepts(chosen.map(placed))) &&
        search(at + 1, [], 0, 0)
      );
    if (!meet(job, [...members, ...waiting.slice(next)], minimum)) return false;
    const pod = waiting[next];
    // Twins take nodes in order, since swapping them changes nothing.
    for (let index = chosen.at(-1)?.shape === pod.shape ? firstNode : 0; index < nodes.length; index++) {
      if (brokenRule(pod, nodes[index], seated[index])) continue;
      seated[index].push(pod);
      const met = search(at, [...chosen, pod], next + 1, index);
      seated[index].pop();
      if (met) return true;
    }
    return search(at, chosen, next + 1, firstNode);
  };
  return search(0, [], 0, 0);
}

/** Whether the queue of the `added` pods is within its cap when all of `pods` run. */
export function withinCap(pods, added) {
  const queue = added[0]?.job.queue;
  const running = [...new Set(pods)].filter((pod) => pod.job.queue === queue && pod.endedAt === Infinity);
  return !queue || running.reduce((sum, { shape }) => sum + shape.asks.cpu, 0) <= queue.cap;
}

/** The need of pods that start together, whatever their job's minimum. */
export const allOf = (waiting) => ({ job: {}, counted: [], waiting, minimum: waiting.length });
