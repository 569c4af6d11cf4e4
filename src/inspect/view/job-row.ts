// A job as `tutti jobs -o json`, a simulation and the page show it.

/** `short` is a gang that runs below its minimum. `gated` waits for its scheduling gates. */
export type JobState = 'running' | 'waiting' | 'short' | 'gated';

/** Times are in RFC 3339. */
export interface JobRow {
  readonly namespace: string;
  readonly name: string;
  /** Such as `pytorchjob/bert`. */
  readonly owner: string | null;
  readonly queue: string | null;
  readonly priority: number;
  readonly state: JobState;
  /** Its unfinished pods, those of them that have a working node, and a gang's minimum. */
  readonly pods: number;
  readonly running: number;
  readonly minimum: number | null;
  /** What it holds and asks for together, and what it holds. */
  readonly gpus: number;
  readonly gpusHeld: number;
  readonly createdAt: string;
  /** The place in line of its first pod that waits, from 1. */
  readonly position: number | null;
  readonly nodes: readonly string[];
  /** Why it, or some part of it, is not running. */
  readonly reason: string | null;
  readonly message: string | null;
  readonly expectedStart: string | null;
  readonly latestStart: string | null;
}

/** The pods of one job that were evicted for one cause. */
export interface EvictionRow {
  readonly namespace: string;
  readonly name: string;
  readonly pods: number;
  /** The job that their room is for, as `namespace/name`. */
  readonly by: string | null;
  readonly message: string;
}
