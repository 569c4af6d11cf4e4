import type { Cluster } from '../../cluster/cluster.js';
import type { Arena } from '../../engine/arena.js';
import type { Job } from '../../engine/job.js';
import type { Profile } from '../../model/settings.js';
import type { Pod } from '../../model/types.js';
import type { NodeRules } from './node-rules.js';

// PLACEHOLDER
export class Packing {
  constructor(_cluster: Cluster, _nodeRules: NodeRules) {}

  /** Called between rounds. Scores may change only here. */
  settle(): void {}

  /** May depend on the pod's shape, its profile and whether it is in a gang, and on nothing else. */
  applyTo(job: Job, _arena: Arena, _pod: Pod, _profile: Profile): Job {
    return job;
  }
}
