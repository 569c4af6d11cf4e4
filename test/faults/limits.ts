// Time limits: the kubelet's part in them, and what must hold of pods that overstay.
import { isLive, takesRoom } from './history.js';
import { mayBeBarredBy } from './ranks.js';
import type { Run } from './run.js';
import type { Job, Pod } from './types.js';
import { fitsBeside, waitingUnits } from './units.js';

/** Longer than a short limit, its grace, and the refresh of forecasts that follows. */
const STILL_MS = 750_000;
const KAI_PROTECTED = 100;

/** When a pod will have gone if its limit is enforced. */
export const goneBy = ({ job, boundMs }: Pod): number =>
  boundMs + 1000 * ((job.limit?.seconds ?? Infinity) + job.graceSeconds);

export class Limits {
  readonly #run: Run;
  #movedAt = 0;

  constructor(run: Run) {
    this.#run = run;
    const { history, clock, cluster } = run;
    history.onPod.push((pod: Pod, bound: boolean) => {
      if (bound || pod.leftAt === history.revision) this.#movedAt = clock.now();
      const { limit } = pod.job;
      if (bound && limit?.isDeadline)
        clock.after(1000 * limit.seconds, () => isLive(pod) && cluster.finishPod(pod.address, 'Succeeded'));
    });
  }

  /** Pods still end by their limits once the faults have stopped. */
  get isAtRest(): boolean {
    return !this.#run.scenario.features.limits || this.#run.clock.now() > this.#movedAt + STILL_MS;
  }

  /** Whether a member of the victim's unit is past a limit that tutti is to enforce. */
  mayEvict(victim: Pod): boolean {
    const { history, scenario, clock } = this.#run;
    const isPast = (pod: Pod): boolean =>
      scenario.settings.order === 'shortest'
        ? this.#isEnforceable(pod) && pod.node && clock.now() >= pod.createdMs + 1000 * pod.job.limit!.seconds
        : this.#evictAfter(pod) <= clock.now();
    return history.unitOf(victim.job).some((job: Job) => history.members(job).some(isPast));
  }

  checkNoneOverstays(): void {
    const { history, scenario, clock, fail } = this.#run;
    const live: Pod[] = history.where(isLive);
    for (const pod of live) {
      const evictAfter = this.#evictAfter(pod);
      if (
        evictAfter < Infinity &&
        (!this.#isEnforceable(pod) || evictAfter < pod.createdMs + 1000 * pod.job.limit!.seconds)
      )
        fail('limit', `${pod.name} is marked for an eviction that its limit does not allow`);
      if (scenario.settings.order === 'shortest' && this.#isEnforceable(pod) && goneBy(pod) < clock.now())
        fail('limit', `${pod.name} runs past its limit`);
    }
    const staying = history.where(takesRoom).filter((pod: Pod) => this.#evictAfter(pod) > clock.now());
    const units = staying.length < live.length ? waitingUnits(history) : [];
    for (const unit of units) {
      const isFirst = unit.kind === 'minimum' && !units.some(mayBeBarredBy(unit, live));
      if (isFirst && !scenario.features.podless && fitsBeside(this.#run, unit, staying))
        fail('limit', `${unit.job.name} is first in line, and waits for pods that have overstayed`);
    }
  }

  #isEnforceable({ job }: Pod): boolean {
    return job.limit?.isDeadline === false && !(job.dialect === 'kai' && job.priority >= KAI_PROTECTED);
  }

  #evictAfter({ object }: Pod): number {
    const written = object.metadata.annotations?.['tutti.scheduler/evict-after'];
    return written ? Date.parse(written.split(' ')[1]!) : Infinity;
  }
}
