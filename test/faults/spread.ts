// Hard topology spread. A gang's binds land in any order, so it is judged by where all the members end up.
import { type History, isLive } from './history.js';
import type { Job, Node, Pod } from './types.js';

const countsFor = (job: Job, pod: Pod): boolean => pod.job === job || pod.job.joins === job;

/** Whether `added`, members of one job, could go one by one to their nodes. `nodes` are all that exist. */
export function keepsSpread(nodes: readonly Node[], residents: readonly Pod[], added: readonly Pod[]): boolean {
  const job = added[0]?.job;
  const key = job?.spread;
  if (!key) return true;
  const domainOf = (pod: Pod): string | undefined => nodes.find(({ name }) => name === pod.node)?.[key];
  const counted = [...residents.filter((pod) => isLive(pod) && countsFor(job, pod)), ...added].map(domainOf);
  const countIn = (domain: string | undefined): number => counted.filter((other) => other === domain).length;
  const least = Math.min(...nodes.map((node) => countIn(node[key])));
  return added.every((pod) => countIn(domainOf(pod)) <= least + 1);
}

/**
 * Whether a bind is too many for its domain, even if each peer that is not bound has been planned for the emptiest, and
 * each that has ended since the pod was made still counts there.
 */
export function breaksSpread(
  history: History,
  nodes: readonly Node[],
  pod: Pod,
  node: Node,
  isKnown: (pod: Pod) => boolean,
): boolean {
  const key = pod.job.spread;
  if (!key) return false;
  const peers: Pod[] = history.where(
    (other: Pod) => other !== pod && countsFor(pod.job, other) && other.endedAt > pod.createdAt,
  );
  const isIn = (domain: string, { node: name, zone }: Pod): boolean => domain === (key === 'zone' ? zone : name);
  const here = peers.filter(
    (peer) => isLive(peer) && isKnown(peer) && isIn(node[key], peer) && history.hasLasted(peer.node),
  );
  return nodes.some(
    (other) =>
      history.hasLasted(other.name) &&
      here.length > peers.filter((peer) => !peer.node || isIn(other[key], peer)).length,
  );
}
