// The rules by which a pod that someone else has bound can spoil a seat on another node.
import type { Cluster } from '../cluster/cluster.js';
import type { Pod } from '../model/types.js';
import { hasHardDefaults } from '../plan/rules/spread.js';

/** It goes by selectors alone. The planner then judges the seat, which costs too much to do for every foreign bind. */
export function mayTurnAway(cluster: Cluster, other: Pod, pod: Pod): boolean {
  const { namespaces } = cluster;
  const shuns = ({ shape }: Pod, target: Pod): boolean =>
    shape.podAffinity.apart.some(({ pods }) => namespaces.selects(pods, target));
  if (shuns(pod, other) || shuns(other, pod)) return true;
  if (other.namespace !== pod.namespace) return false;
  return (
    pod.shape.spread.some(({ hard, pods }) => hard && namespaces.selects(pods, other)) ||
    hasHardDefaults(pod, cluster.profileOf(pod))
  );
}
