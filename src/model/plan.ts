// What the planner hands to the committer: values, with no side effects.
import type { PodGroup } from './gang.js';
import type { Pod } from './types.js';

export interface Bind {
  readonly pod: Pod;
  readonly node: string;
  /** Set if the pod may be evicted once it has been bound for this long. */
  readonly limitMs?: number | undefined;
}

export interface Plan {
  /** These start together or not at all. A lone pod, or one surplus member, is a plan of one. */
  readonly placements: readonly Bind[];
  /** Members that an unfinished commit has already bound. A rollback takes them too. */
  readonly alreadyBound: readonly Pod[];
  /** Groups to read afresh before any bind, because their watch may lag. */
  readonly recheck: readonly PodGroup[];
  /** Whether to try every bind with `dryRun` first, because the unit has been refused before. */
  readonly probe: boolean;
  readonly timeoutMs: number;
  readonly rollback: boolean;
}
