// PodDisruptionBudgets. Whether a better choice of victims existed can be told only when the scheduler's view is the
// truth, so that is asked of a job that outranks all others and arrives when the cluster is at rest.
import { object } from '../support/objects.js';
import { allOf, canMeet } from './fit.js';
import { isLive, isWaiting, takesRoom } from './history.js';
import type { Run } from './run.js';
import type { Job, Pod } from './types.js';

/** KAI's groups are not preemptible from this priority up. */
const KAI_PROTECTED = 100;

export class Budgets {
  readonly #run: Run;
  readonly #allowed = new Map<Job, number>();

  constructor(run: Run) {
    this.#run = run;
    for (const job of run.scenario.jobs) this.#update(job);
    run.history.onPod.push(({ job }: Pod) => job.slack && run.clock.after(0, () => this.#update(job)));
  }

  /** Submits the job, and checks that it starts if evictions can make room, and breaks no budget if none has to be. */
  async checkArrival(job: Job, rest: () => Promise<void>): Promise<void> {
    const { history, owners, evictions, fail } = this.#run;
    const residents: Pod[] = history.where(takesRoom);
    const allowed = new Map(this.#allowed);
    const pods = job.shapes.map((shape, index) => ({ job, shape, index }));
    const fitsBeside = (stays: (other: Job) => boolean): boolean =>
      canMeet(
        [allOf(pods)],
        history.openNodes(),
        residents.filter((pod) => history.unitOf(pod.job).some(stays)),
      );
    const isProtected = ({ dialect, priority }: Job): boolean => dialect === 'kai' && priority >= KAI_PROTECTED;
    const fits = fitsBeside(isProtected);
    const fitsWithinBudgets = fitsBeside((other) => isProtected(other) || other.slack !== undefined);

    owners.submit(job, 1);
    // Those that it displaces may go on to preempt others, so its own victims are those chosen before any pod ends.
    const unmarked = residents.filter((pod) => !evictions.victims.has(pod));
    let victims: Pod[] | undefined;
    history.onPod.push(
      (pod: Pod) => pod.endedAt < Infinity && (victims ??= unmarked.filter((one) => evictions.victims.has(one))),
    );
    await rest();
    for (const [other, most] of fitsWithinBudgets ? allowed : [])
      if ((victims ?? []).filter((pod) => pod.job === other).length > most)
        fail('eviction', `the budget of ${other.name} was broken although other victims would have done`);
    if (fits && history.members(job).some(isWaiting)) fail('waiting', `${job.name} could start by preempting`);
  }

  /** Stands in for the disruption controller. */
  #update(job: Job): void {
    const { name, namespace, slack, shapes } = job;
    if (slack === undefined) return;
    const { history, cluster } = this.#run;
    const disruptionsAllowed = Math.max(0, slack - shapes.length + history.members(job).filter(isLive).length);
    if (this.#allowed.get(job) === disruptionsAllowed) return;
    this.#allowed.set(job, disruptionsAllowed);
    const spec = { maxUnavailable: slack, selector: { matchLabels: { job: name } } };
    cluster.apply(object('disruptionBudget', name, { namespace, spec, status: { disruptionsAllowed } }));
  }
}
