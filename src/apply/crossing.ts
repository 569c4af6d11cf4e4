// The rules by which a pod that someone else has bound can spoil a placement on another node.
import type { Cache } from '../cache/cache.js';
import type { Pod } from '../model/types.js';
import { hasHardDefaults } from '../plan/plugins/spread.js';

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
