import type { Cluster } from '../../cluster/cluster.js';
import type { Site } from '../../cluster/sites.js';
import type { Pod, Wait } from '../../model/types.js';

export const hasClaims = (pod: Pod): boolean => pod.volumes.length + pod.deviceClaims.length > 0;

// PLACEHOLDER
export class ClaimPlanner {
  constructor(_cluster: Cluster) {}

  /** Why no node will do, whatever room it has. The pod is woken by the topic `claims`. */
  refusal(_pod: Pod): Wait | undefined {
    return undefined;
  }

  /** Sets aside the pod's volumes and devices on this node, in a trial or for a commit. */
  take(_pod: Pod, _site: Site): void {}

  release(_pod: Pod): void {}
}
