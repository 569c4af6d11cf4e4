// Volcano's PodGroup. Its Job controller and Kubeflow create no pods while the phase is empty or `Pending`.
import type { PodGroup } from '../../model/gang.js';
import type { GroupProgress } from '../progress.js';
import { hasEnded, isWhole, quorum, type Condition, type StatusDialect } from './dialect.js';

function phaseOf(group: PodGroup, progress: GroupProgress, earlier: readonly (string | undefined)[]): string {
  const { members, bound, running, succeeded, failed, started, admitted, wait } = progress;
  const placed = bound + succeeded + failed;
  if (hasEnded(progress) && placed >= quorum(group)) return 'Completed';
  if (members === 0 && (earlier[0] ?? earlier[1]) === 'Completed') return 'Completed';
  if (bound > 0 && isWhole(group, progress)) return 'Running';
  if (started && running > 0 && wait?.reason === 'Unschedulable') return 'Unknown';
  if (started && placed >= quorum(group)) return 'Running';
  return admitted || placed > 0 || earlier.some((phase) => phase && phase !== 'Pending') ? 'Inqueue' : 'Pending';
}

function conditionsOf(group: PodGroup, phase: string, { wait }: GroupProgress): Condition[] {
  const extra = { transitionID: group.uid };
  if (phase === 'Running' || phase === 'Completed') {
    return [{ type: 'Scheduled', status: 'True', reason: 'Scheduled', message: 'the gang has its minimum', extra }];
  }
  if (!wait) return [];
  const reason = wait.reason === 'WaitingForGang' ? 'NotEnoughTasks' : 'NotEnoughResources';
  return [{ type: 'Unschedulable', status: 'True', reason, message: wait.message, cause: wait.cause, extra }];
}

export const volcanoStatus: StatusDialect = {
  hasSubresource: false,
  conditions: { field: 'conditions', types: ['Scheduled', 'Unschedulable'] },
  blockingPhase: 'Pending',
  summarize(group, progress, previous) {
    const { running, succeeded, failed } = progress;
    const phase = phaseOf(group, progress, [previous?.phase, group.phase]);
    return { phase, counts: { running, succeeded, failed }, conditions: conditionsOf(group, phase, progress) };
  },
};
