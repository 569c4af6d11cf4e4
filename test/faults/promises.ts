// `minResources`: the room must be there before a driver binds, and is then kept for its executors.
import { withinCap } from './fit.js';
import { type History, isLive, takesRoom } from './history.js';
import { cpuOf } from './ranks.js';
import type { Run } from './run.js';
import type { Job, Node, Pod } from './types.js';

/** Shorter than the default, so that kept room also expires during the storm. */
export const KEPT_ROOM_MS = 60_000;

/** The least that a gang with no live member may need: those that succeeded can count towards its last retries. */
export const leastOwed = (history: History, job: Job): number =>
  Math.max(0, (job.promised ?? 0) - cpuOf(history.members(job).filter(({ phase }) => phase === 'Succeeded')));

/** Whether the job's queue, and the nodes that its members could use, have this much cpu left. */
export function hasRoomFor(job: Job, nodes: readonly Node[], residents: readonly Pod[], cpu = job.promised): boolean {
  if (!cpu) return true;
  const [{ zone, tolerant }] = job.shapes;
  const free = nodes
    .filter((node) => (!zone || zone === node.zone) && (tolerant || !node.tainted))
    .reduce(
      (sum, { name, room }) => sum + Math.max(0, room.cpu - cpuOf(residents.filter(({ node }) => node === name))),
      0,
    );
  const rest = { job, shape: { asks: { cpu } }, endedAt: Infinity };
  return free >= cpu && withinCap([...residents, rest], [rest]);
}

export class Promises {
  readonly #run: Run;
  /** For each job whose room must be kept, the member that started it and when that was made. */
  readonly #kept = new Map<Job, Pod>();
  readonly #madeAt = new Map<Pod, number>();
  /** The last revision at which kept room may have been lost by right: with a node, or with a PodGroup. */
  #shakenAt = 0;

  constructor(run: Run) {
    this.#run = run;
    const { cluster, history, clock } = run;
    cluster.onChange(({ kind, before, after }) => {
      if (kind === 'node' || (kind.endsWith('Group') && before && !after)) this.#shakenAt = history.revision;
    });
    history.onPod.push((pod: Pod, bound: boolean) => {
      if (!pod.job.promised) return;
      if (!this.#madeAt.has(pod)) this.#madeAt.set(pod, clock.now());
      if (bound && history.members(pod.job).every((other: Pod) => other === pod || !other.node))
        this.#kept.set(pod.job, pod);
    });
  }

  /** For the first members of a gang. Only what was bound before the pod was made is sure to have been in the plan. */
  checkStart(pod: Pod): void {
    const { history, scenario, fail } = this.#run;
    const earlier = history.where(
      (other: Pod) => takesRoom(other) && other.boundAt < pod.createdAt && other.job !== pod.job,
    );
    if (!hasRoomFor(pod.job, scenario.nodes, earlier, leastOwed(history, pod.job)))
      fail('promise', `${pod.name} was sent although its gang's minResources could not fit`);
  }

  /** `knows` tells whether the sender has read a job's PodGroup. */
  checkKept(pod: Pod, node: string, knows: (job: Job) => boolean): void {
    const { history, clock, evictions, safety, fail } = this.#run;
    for (const [job, driver] of this.#kept) {
      const stands =
        isLive(driver) &&
        !evictions.victims.has(driver) &&
        this.#shakenAt < driver.createdAt &&
        clock.now() < this.#madeAt.get(driver)! + KEPT_ROOM_MS - 1000;
      if (job === pod.job || !stands || pod.createdAt < driver.boundAt || !knows(job)) continue;
      // The room yields to a higher priority and to an unfinished commit, and another scheduler ignores it.
      const mayTake = (other: Pod): boolean =>
        other.job.priority > job.priority ||
        other.job.foreign ||
        (other.node !== undefined && !safety.settled.has(other));
      if (history.where((other: Pod) => mayTake(other) && other.leftAt > driver.createdAt).length > 0) continue;
      const cpu = job.promised! - cpuOf(history.members(job).filter((member: Pod) => member.node));
      const [nodes, residents] = [history.openNodes(), history.where(takesRoom)];
      if (
        cpu > 0 &&
        hasRoomFor(job, nodes, residents, cpu) &&
        !hasRoomFor(job, nodes, [...residents, { ...pod, node }], cpu)
      )
        fail('promise', `${pod.name} was sent to ${node}, into the room kept for ${job.name}`);
    }
  }
}
