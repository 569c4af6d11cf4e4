import { createHash } from 'node:crypto';
import type { Binding } from '../kube/api.js';
import type { Plan } from '../model/plan.js';
import { encodeRecord } from '../model/record.js';
import type { CommitRecord, Pod } from '../model/types.js';

/** A lone pod needs no record: its one bind is atomic already. */
export const isLone = (plan: Plan): boolean => plan.placements.length + plan.alreadyBound.length < 2;

/** The id of the commit that the plan completes, or else one that no other attempt has. */
export function commitIdOf(plan: Plan, now: number, serial: number): string {
  const inherited = plan.alreadyBound.find(({ record }) => record)?.record?.commitId;
  if (inherited) return inherited;
  return createHash('sha256').update(`${plan.placements[0]?.pod.uid} ${now} ${serial}`).digest('hex').slice(0, 16);
}

/** If some members of a ring are bound and some are not, a bound one names an unbound one. */
export function recordOf(plan: Plan, commitId: string, index: number): CommitRecord | undefined {
  if (isLone(plan)) return undefined;
  const { placements, alreadyBound } = plan;
  const next = placements.length > 1 ? placements[(index + 1) % placements.length]!.pod : alreadyBound[0]!;
  const { uid } = placements[index]!.pod;
  return { commitId, uid, next: { namespace: next.namespace, name: next.name, uid: next.uid } };
}

export function bindingOf({ namespace, name, uid }: Pod, node: string, record: CommitRecord | undefined): Binding {
  return { namespace, name, uid, node, annotations: record && encodeRecord(record) };
}
