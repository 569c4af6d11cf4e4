import type { QueueId } from '../model/gang.js';
import type { Pod, Wait } from '../model/types.js';
import type { Cluster } from './cluster.js';
import type { Gang } from './gang.js';

// PLACEHOLDER
export class Shares {
  constructor(_cluster: Cluster) {}

  /** The queue that a pod is charged to. When the answer changes for a waiting pod, add it to `pods.changed` and touch its gang. */
  queueOf(_pod: Pod): QueueId {
    return '';
  }

  /** Which of these queues, each with a unit ready, goes next. Negative if `a` does; 0 leaves it to priority and age. */
  compare(_a: QueueId, _b: QueueId): number {
    return 0;
  }

  /** Why these pods, not yet charged, may not start together. They are woken by the topic `queues`. */
  refusal(_pods: readonly Pod[]): Wait | undefined {
    return undefined;
  }

  /** Whether a Volcano group may be `Inqueue`. One refused is asked about again on the topic `queues`. */
  admit(_gang: Gang): boolean {
    return true;
  }
}
