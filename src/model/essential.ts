// The members that a job cannot live without, such as a Spark driver or a Ray head, whatever its minimum says.
import type { Pod } from './types.js';

const LEADING_TASK = /^(master|mpimaster|chief|launcher|driver|head|jobmanager|scheduler)$/i;

/** The labels by which operators mark the pod that runs the job. */
const LEADER_LABELS: readonly (readonly [key: string, value: RegExp])[] = [
  ['spark-role', /^driver$/],
  ['ray.io/node-type', /^head$/],
  ['leaderworkerset.sigs.k8s.io/worker-index', /^0$/],
  ['dask.org/component', /^scheduler$/],
  // Flink, in both its native and its standalone mode.
  ['component', /^jobmanager$/],
  ['training.kubeflow.org/job-role', LEADING_TASK],
  ['training.kubeflow.org/replica-type', LEADING_TASK],
  ['mpi-job-role', LEADING_TASK],
  ['jobset.sigs.k8s.io/replicatedjob-name', LEADING_TASK],
];

const hasLeadingRole = ({ labels, membership }: Pod): boolean =>
  LEADING_TASK.test(membership?.role ?? '') || LEADER_LABELS.some(([key, value]) => value.test(labels.get(key) ?? ''));

/** Koordinator's rank is a place in the network, and says nothing of how much a member matters. */
const taskPriority = ({ membership }: Pod): number =>
  membership!.groupKind === 'koordinatorGroup' ? 0 : membership!.rank;

const higherFirst = (a: Pod, b: Pod): number => taskPriority(b) - taskPriority(a) || b.priority - a.priority;

/** The UIDs of those of a gang's live members that may be evicted only with the whole gang. */
export function essentialAmong(live: readonly Pod[], minimum: number): Set<string> {
  const essential = new Set(live.flatMap(({ ownerPodUid }) => ownerPodUid ?? []));
  const leaders = live.filter(hasLeadingRole);
  // A role that every member has sets none of them apart.
  if (leaders.length < live.length) for (const { uid } of leaders) essential.add(uid);

  // A member counts by its priority if it outranks the best one that the minimum does not need.
  const ranked = live.toSorted(higherFirst);
  const firstSpare = ranked[Math.max(1, minimum)];
  for (const pod of ranked) if (firstSpare && higherFirst(pod, firstSpare) < 0) essential.add(pod.uid);
  // So do those of the highest priority, such as parameter servers, unless they are most of the gang.
  const highest = ranked.filter((pod) => higherFirst(pod, ranked[0]!) === 0);
  if (2 * highest.length <= live.length) for (const { uid } of highest) essential.add(uid);
  return essential;
}
