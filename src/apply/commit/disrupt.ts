// Deleting pods: the victims of a preemption, and the members of a commit that cannot complete.
import type { Failure, Reply } from '../../kube/api.js';
import { isFinished } from '../../model/pod.js';
import type { Pod } from '../../model/types.js';
import { FEW_TRIES, isOutdated, isTransient, persist, podName, podTarget, readPod } from './calls.js';
import type { Context } from './context.js';

/** The reason of the `DisruptionTarget` condition on the members of a commit that is rolled back. */
export const ROLLBACK_REASON = 'GangRollbackByScheduler';
const PREEMPTION_REASON = 'PreemptionByScheduler';
const MESSAGE_LENGTH_MAX = 4096;

export async function evict(context: Context, victims: readonly Pod[], message: string): Promise<void> {
  await mark(context, victims, PREEMPTION_REASON, message);
  await remove(context, victims);
}

/**
 * Marks every member before it deletes any, and deletes last those whose records name an unbound pod.
 * So at whatever point tutti dies, the members that are left still show both the rollback and its evidence.
 */
export async function rollBack(context: Context, members: readonly Pod[], message: string): Promise<void> {
  context.log.info('Rolling back a commit', { members: members.length, cause: message });
  await mark(context, members, ROLLBACK_REASON, message);
  const uids = new Set(members.map(({ uid }) => uid));
  const witnesses: Pod[] = [];
  const others: Pod[] = [];
  for (const member of members) {
    const next = member.record && !uids.has(member.record.next.uid) && context.host.pod(member.record.next.uid);
    (next && !next.nodeName ? witnesses : others).push(member);
  }
  if (await remove(context, others)) await remove(context, witnesses);
}

/** Whether a fresh read shows one of the pods still there and unbound. */
export async function anyUnbound(context: Context, pods: readonly Pod[]): Promise<boolean> {
  if (pods.length === 0) return false;
  let found = false;
  await persist(context, {
    items: pods,
    canary: pods[0]!,
    tries: FEW_TRIES,
    urgent: true,
    cancelled: () => found || context.stopping.aborted,
    async call(pod) {
      const seen = await readPod(context.api, pod);
      if (!seen.ok) return isTransient(seen) ? seen : undefined;
      found ||= !seen.gone && !seen.node;
      return undefined;
    },
  });
  return found;
}

/** Sets `DisruptionTarget`, so that owners do not blame the pod. If that fails the pod is still deleted. */
async function mark(context: Context, pods: readonly Pod[], reason: string, message: string): Promise<void> {
  const condition = {
    type: 'DisruptionTarget',
    status: 'True',
    reason,
    message: message.slice(0, MESSAGE_LENGTH_MAX),
    lastTransitionTime: new Date(context.clock.now()).toISOString().replace(/\.\d+/, ''),
  };
  const unmarked = pods.filter(({ disruption }) => disruption?.reason !== reason);
  await writeEach(context, unmarked, FEW_TRIES, 'Could not mark a pod as disrupted', (pod) => {
    const conditions = [{ ...condition, observedGeneration: pod.generation }];
    const patch = { metadata: { uid: pod.uid }, status: { conditions } };
    return context.api.patch(podTarget(pod), patch, { subresource: 'status' });
  });
}

function remove(context: Context, pods: readonly Pod[]): Promise<boolean> {
  return writeEach(context, pods, Infinity, 'Could not delete a pod', (pod) =>
    context.api.remove(podTarget(pod), pod.uid),
  );
}

/** Skips pods that are terminating or have ended. False if it gave up on a write that kept failing. */
async function writeEach(
  context: Context,
  pods: readonly Pod[],
  tries: number,
  logMessage: string,
  write: (pod: Pod) => Promise<Reply<void>>,
): Promise<boolean> {
  if (pods.length === 0) return true;
  const call = async (pod: Pod): Promise<Failure | undefined> => {
    const newest = context.host.pod(pod.uid) ?? pod;
    if (newest.terminating || isFinished(newest)) return undefined;
    const reply = await write(pod);
    if (reply.ok || isOutdated(reply)) return undefined;
    // A patch fails this way on a new pod of the same name.
    if (reply.status === 422 && reply.message.includes('metadata.uid')) return undefined;
    if (isTransient(reply)) return { ...reply, message: `${podName(pod)}: ${reply.message}` };
    context.log.error(logMessage, { pod: podName(pod), cause: reply.message });
    return undefined;
  };
  const failure = await persist(context, { items: pods, canary: pods[0]!, tries, urgent: true, call });
  if (failure) context.log.error(logMessage, { cause: failure.message });
  return !failure;
}
