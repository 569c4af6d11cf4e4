// On a full cluster at rest, jobs end in bursts while others arrive. Each burst is checked for order and starvation.
import { BURSTS } from './full-cluster.js';
import { isLive, isWaiting, takesRoom } from './history.js';
import { checkOrder } from './order.js';
import type { Run } from './run.js';
import { checkNoneStarves } from './starvation.js';
import type { Job, Pod } from './types.js';
import { type Unit, waitingUnits } from './units.js';

const SETTLE_MS = 40_000;

export interface Burst {
  /** The revision at which it began, with the units that waited and the pods that took room then. */
  from: number;
  waiting: Unit[];
  residents: Pod[];
  /** The pods that have been bound since, by commit. */
  starts: Pod[][];
}

export async function playBursts(run: Run): Promise<void> {
  const { history, scenario, random, clock, cluster, owners } = run;
  const large: Job[] = [...scenario.large];
  for (let index = 0; index < BURSTS && !run.violation; index++) {
    if (!scenario.large.some((job: Job) => history.members(job).some(isWaiting))) owners.submit(large.shift(), 1);
    await clock.advance(SETTLE_MS);
    const before = { from: history.revision, waiting: waitingUnits(history), residents: history.where(takesRoom) };

    for (const job of scenario.jobs.filter(({ burst }: Job) => burst === index))
      clock.after(random.below(500), () => owners.submit(job, 1));
    const running = [...new Set(history.where((pod: Pod) => isLive(pod) && pod.job.finite).map(({ job }) => job))];
    for (let count = 1 + random.below(5); count > 0 && running.length > 0; count--) {
      const [job] = running.splice(random.below(running.length), 1);
      const finish = () =>
        history.members(job).forEach((pod: Pod) => isLive(pod) && cluster.finishPod(pod.address, 'Succeeded'));
      clock.after(random.pick([0, 0, 20, 500]), finish);
    }
    await clock.advance(SETTLE_MS);

    const starts = new Map<string, Pod[]>();
    for (const pod of history
      .where(({ node, boundAt }: Pod) => node && boundAt > before.from)
      .sort((a, b) => a.boundAt - b.boundAt)) {
      const commit = pod.record?.commit ?? pod.uid;
      starts.set(commit, [...(starts.get(commit) ?? []), pod]);
    }
    const burst = { ...before, starts: [...starts.values()] };
    checkOrder(run, burst);
    checkNoneStarves(run, burst);
  }
}
