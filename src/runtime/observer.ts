export type AttemptResult = 'scheduled' | 'unschedulable' | 'error';
export type CommitResult = 'completed' | 'abandoned' | 'rolled_back';

/** What the scheduler counts as it goes. No argument may grow with the number of pods or gangs. */
export interface Observer {
  attempted(profile: string, result: AttemptResult, seconds: number, pods: number): void;
  enqueued(queue: 'active' | 'backoff' | 'unschedulable' | 'gated', event: string, pods: number): void;
  podBound(profile: string, attempts: number, secondsWaited: number, secondsBinding: number): void;
  gangCommitted(result: CommitResult, members: number, secondsWaited: number): void;
  preempted(victims: number): void;
}

/** The scheduler's present state, read on demand. */
export interface Census {
  readonly pendingPods: Readonly<Record<'active' | 'backoff' | 'unschedulable' | 'gated', number>>;

  /** Idle room that holds keep from other work, by resource: cores for cpu, whole units for the rest. */
  readonly heldIdle: ReadonlyMap<string, number>;
}

export const blindObserver: Observer = {
  attempted() {},
  enqueued() {},
  podBound() {},
  gangCommitted() {},
  preempted() {},
};
