// One round of evictions a need: a unit that has evicted keeps the room that it won, and does not evict again.
import { isLive, isWaiting } from './history.js';
import type { Run } from './run.js';
import type { Job, Pod } from './types.js';

interface Round {
  revision: number;
  eventTime: string;
}

/** Goes by the `Preempted` events, which name the pod that the room is for. Faults may rightly cost a second round. */
export class EvictionRounds {
  readonly #run: Run;
  /** The latest round for each job that waits for its minimum, and for each pod that starts by itself. */
  readonly #latest = new Map<Job | Pod, Round>();
  #counting = false;

  constructor(run: Run) {
    this.#run = run;
    run.history.onPod.push((pod: Pod, bound: boolean) => {
      if (bound || (!pod.node && !isWaiting(pod))) this.#latest.delete(pod.job);
    });
  }

  /** Call it at rest, once the faults have stopped. */
  startCounting(): void {
    this.#counting = true;
  }

  emitted({ reason, regarding, related, eventTime }): void {
    if (!this.#counting || reason !== 'Preempted') return;
    const { history, evictions, fail } = this.#run;
    const heir: Pod = history.pods.get(related.uid);
    const round = evictions.rounds.get(history.pods.get(regarding.uid));
    if (!round || !isWaiting(heir)) return;
    const need = !heir.job.dialect || history.members(heir.job).some(isLive) ? heir : heir.job;
    const earlier = this.#latest.get(need);
    this.#latest.set(need, { ...round, eventTime });
    if (earlier && earlier.eventTime !== eventTime && !this.#mayHaveLostRoom(heir.job, earlier.revision))
      fail('eviction', `${regarding.name} is evicted in a second round for ${heir.name}`);
  }

  /** Whether a unit that may use nominated room has been given any since then. */
  #mayHaveLostRoom(job: Job, since: number): boolean {
    const mayUse = (other: Job): boolean =>
      other.queue === job.queue
        ? other.priority > job.priority
        : (other.queue?.deserved ?? other.queue?.weight) !== undefined;
    const { history } = this.#run;
    const wasGivenRoom = ({ node, boundAt, nominatedAt = 0 }: Pod): boolean =>
      (node !== undefined && boundAt > since) || nominatedAt > since;
    return history.where((pod: Pod) => wasGivenRoom(pod) && mayUse(pod.job)).length > 0;
  }
}
