// The rules by which one pod can change where another may go, other than by the room that it takes.
import type { Cache } from '../cache/cache.js';
import { hasClaims } from '../model/pod-claims.js';
import type { Pod } from '../model/types.js';
import { hasHardDefaults } from './plugins/spread.js';

/** It goes by selectors alone. The planner then judges the placement, which costs too much to do for every foreign bind. */
export function mayTurnAway(cache: Cache, other: Pod, pod: Pod): boolean {
  const { namespaces } = cache;
  const shuns = ({ shape }: Pod, target: Pod): boolean =>
    shape.podAffinity.apart.some(({ pods }) => namespaces.selects(pods, target));
  if (shuns(pod, other) || shuns(other, pod)) return true;
  if (other.namespace !== pod.namespace) return false;
  return (
    pod.shape.spread.some(({ hard, pods }) => hard && namespaces.selects(pods, other)) ||
    hasHardDefaults(pod, cache.profileOf(pod))
  );
}

/** Whether `other`, by coming or going, may let in a pod that a constraint keeps out. */
export function mayLetIn(cache: Cache, other: Pod, pod: Pod): boolean {
  return (
    (other.shape.ports.length > 0 && pod.shape.ports.length > 0) ||
    (hasClaims(other) && hasClaims(pod)) ||
    pod.shape.podAffinity.near.some(({ pods }) => cache.namespaces.selects(pods, other)) ||
    mayTurnAway(cache, other, pod)
  );
}
