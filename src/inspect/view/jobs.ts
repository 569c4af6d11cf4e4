import type { Cache } from '../../cache/cache.js';
import type { Gang } from '../../cache/gang.js';
import { addPods, type Amounts } from '../../cache/quota/queue.js';
import { ownerName, ownersOf } from '../../model/controller.js';
import type { QueueId } from '../../model/gang.js';
import { beyond } from '../../model/group.js';
import { isDown } from '../../model/node.js';
import type { Forecast } from '../../model/time.js';
import type { Pod, Resources } from '../../model/types.js';
import type { JobState } from './job-row.js';

// The cluster's work as jobs: a gang, or the lone pods of one owner.

export interface Job {
  readonly namespace: string;
  readonly name: string;
  readonly gang: Gang | undefined;
  /** Such as `pytorchjob/bert`, the best known first. */
  readonly owners: readonly string[];
  readonly state: JobState;
  /** Undefined if it is in no queue. */
  readonly queue: QueueId | undefined;
  readonly priority: number;
  readonly createdAt: number;
  /** Whether one of tutti's profiles is to place it. */
  readonly ours: boolean;
  /** Its pods that have a node, and those of them whose node is down or gone. */
  readonly placed: readonly Pod[];
  readonly stranded: readonly Pod[];
  readonly unbound: readonly Pod[];
}

/** Those that need attention come first. */
export const JOB_STATES: readonly JobState[] = ['short', 'waiting', 'gated', 'running'];

interface Members {
  readonly gang: Gang | undefined;
  readonly placed: Pod[];
  readonly unbound: Pod[];
}

/** What a pod's job is called. */
export function jobNameOf(pod: Pod): string {
  return pod.membership?.name ?? ownersOf(pod)[0]?.replace(/^.*?\//, '') ?? pod.name;
}

/** Equal for the pods of one job. */
export function jobKeyOf(pod: Pod): string {
  return pod.membership?.gang ?? `${pod.namespace} ${ownersOf(pod)[0] ?? pod.name}`;
}

/** Every job that has not ended. Call it between rounds. */
export function jobsIn(cache: Cache): Job[] {
  const byKey = new Map<string, Members>();
  // Most pods have a sibling, which saves working out their key.
  const keys = new Map<string, string>();
  for (const pod of cache.pods.all()) {
    const state = cache.pods.stateOf(pod);
    if (state === 'succeeded' || state === 'failed' || state === 'leaving') continue;
    const uid = pod.membership || pod.controller?.kind === 'Node' ? undefined : pod.controller?.uid;
    const key = (uid && keys.get(uid)) || jobKeyOf(pod);
    if (uid) keys.set(uid, key);
    let members = byKey.get(key);
    if (!members) byKey.set(key, (members = { gang: cache.gangs.of(pod), placed: [], unbound: [] }));
    members[state === 'idle' || state === 'waiting' ? 'unbound' : 'placed'].push(pod);
  }
  // Any other group with no pods is left over from work that no longer exists.
  for (const gang of cache.gangs.all())
    if (gang.size === 0 && (!gang.admitted || gang.group?.phase === 'Inqueue'))
      byKey.set(gang.id, { gang, placed: [], unbound: [] });
  const isLost = lostNodeTest(cache);
  return Array.from(byKey.values(), (members) => jobOf(cache, members, isLost));
}

function lostNodeTest({ nodeStore: { items, unknown } }: Cache): (pod: Pod) => boolean {
  const down = new Set([...items.values()].filter(isDown).map(({ name }) => name));
  return ({ nodeName }) => !unknown && nodeName !== undefined && (down.has(nodeName) || !items.has(nodeName));
}

function jobOf(cache: Cache, { gang, placed, unbound }: Members, isLost: (pod: Pod) => boolean): Job {
  const { quotas, profiles, priorityClasses } = cache;
  const [group, pod] = [gang?.group, placed[0] ?? unbound[0]];
  const stranded = placed.filter(isLost);
  const named = pod ? quotas.usage.namedBy(pod) : group!.spec.queue;
  const routed = quotas.usage.counting ? quotas.usage.route(named, (pod ?? group!).namespace).leaf?.spec.id : undefined;
  const oldest = (earliest: number, { createdAt }: Pod): number => Math.min(earliest, createdAt);
  return {
    namespace: (pod ?? group!).namespace,
    name: pod ? jobNameOf(pod) : group!.name,
    gang,
    owners: [...new Set([...(group?.controller ? [ownerName(group.controller)] : []), ...(pod ? ownersOf(pod) : [])])],
    state: stateOf(gang, placed.length, stranded.length, unbound),
    queue: (routed ?? named) || undefined,
    priority: pod
      ? cache.priorityOf(pod)
      : (priorityClasses.items.get(group!.spec.priorityClassName ?? '')?.value ?? 0),
    createdAt: group?.createdAt ?? placed.reduce(oldest, unbound.reduce(oldest, Infinity)),
    ours: pod ? profiles.has(pod.schedulerName) : [...profiles.values()].some((one) => one.standsInForVolcano),
    placed,
    stranded,
    unbound,
  };
}

function stateOf(gang: Gang | undefined, placed: number, stranded: number, unbound: readonly Pod[]): JobState {
  const minimum = gang?.spec?.minimum ?? 1;
  if (placed > 0) {
    const isCrippled = stranded > 0 && placed - stranded + (gang?.count.succeeded ?? 0) < minimum;
    return gang && (gang.isShort || isCrippled) ? 'short' : 'running';
  }
  const free = unbound.filter(({ gated }) => !gated).length;
  return free < unbound.length && free < Math.max(1, minimum) ? 'gated' : 'waiting';
}

/** What these pods ask for. */
export function requestsOf(pods: readonly Pod[]): Amounts {
  const sums: Amounts = new Map();
  for (const pod of pods) addPods(sums, pod, 1n);
  return sums;
}

/** Whether it is a group that was admitted and has no pods. It is its controller's move, and it asks for nothing. */
export const isIdle = ({ gang }: Job): boolean => gang?.size === 0 && gang.admitted;

/** What a job waits for. A group that has no pods yet waits for its `minResources`. */
export function wantedBy({ gang, unbound }: Job): Resources {
  if (gang?.size === 0) return beyond(gang.spec!.minResources, []);
  return requestsOf(unbound.filter(({ gated }) => !gated));
}

/** Finds jobs by their own name, or by an owner's. `job` stands for any kind of owner. */
export function jobsNamed(jobs: readonly Job[], kind: string, name: string): Job[] {
  const owned = jobs.filter(({ owners }) => owners.includes(`${kind}/${name}`));
  if (owned.length > 0) return owned;
  return jobs.filter(
    (job) =>
      (job.name === name && (kind === 'job' || job.owners.length === 0)) ||
      (kind === 'job' && job.owners.some((owner) => owner.endsWith(`/${name}`))),
  );
}

/** The forecast that the scheduler wrote for a job, if it is sound. */
export function writtenForecast({ gang, unbound }: Job): Forecast | undefined {
  const written = gang?.group?.forecast ?? unbound.find(({ forecast }) => forecast)?.forecast;
  return written && written.latestStart >= written.expectedStart ? written : undefined;
}
