import { createHash } from 'node:crypto';
import type { Binding } from '../../kube/api.js';
import type { Plan } from '../../model/plan.js';
import { encodeRecord } from '../../model/record.js';
import type { CommitRecord, Pod } from '../../model/types.js';

/** Whether the plan is for a single pod, whose bind is atomic without a commit protocol. */
export const isLone = (plan: Plan): boolean => plan.placements.length + plan.alreadyBound.length < 2;

/** A gang's member that is bound alone names itself, which tells the next leader that the gang has started. */
const needsRecord = (plan: Plan): boolean => !isLone(plan) || plan.placements[0]?.pod.membership !== undefined;

/** The id of the commit that the plan completes, or else one that no other attempt has. */
export function commitIdOf(plan: Plan, now: number, serial: number): string {
  if (!needsRecord(plan)) return '';
  const inherited = plan.alreadyBound.find(({ record }) => record)?.record?.commitId;
  if (inherited) return inherited;
  return createHash('sha256').update(`${plan.placements[0]?.pod.uid} ${now} ${serial}`).digest('hex').slice(0, 16);
}

/** Each record names the next member, in a ring. So in a partial commit some bound pod names an unbound one. */
export function recordOf(plan: Plan, commitId: string, index: number): CommitRecord | undefined {
  if (!needsRecord(plan)) return undefined;
  const { placements, alreadyBound } = plan;
  const next = (placements.length === 1 && alreadyBound[0]) || placements[(index + 1) % placements.length]!.pod;
  const { uid } = placements[index]!.pod;
  return { commitId, uid, next: { namespace: next.namespace, name: next.name, uid: next.uid } };
}

export function bindingOf(
  pod: Pod,
  node: string,
  record: CommitRecord | undefined,
  annotations?: Binding['annotations'],
): Binding {
  const { namespace, name, uid } = pod;
  return {
    namespace,
    name,
    uid,
    node,
    annotations: record ? { ...annotations, ...encodeRecord(record) } : annotations,
  };
}
