// scheduler-plugins' PodGroup. The phases follow its own controller's rules, so the two agree if both run.
import type { PodGroup } from '../../model/gang.js';
import type { GroupProgress } from '../progress.js';
import { quorum, type StatusDialect, type Summary } from './dialect.js';

const isFinal = (phase: string | undefined): phase is string => phase === 'Finished' || phase === 'Failed';

function phaseNow(minimum: number, { members, running, succeeded, failed }: GroupProgress): string {
  if (members < minimum) return 'Pending';
  if (succeeded >= minimum) return 'Finished';
  if (failed > 0 && failed + running + succeeded >= minimum) return 'Failed';
  return running + succeeded >= minimum ? 'Running' : 'Scheduling';
}

function summarize(group: PodGroup, progress: GroupProgress, previous: Summary | undefined): Summary {
  const { running, succeeded, failed, owner } = progress;
  const now = phaseNow(quorum(group), progress);
  // A final phase outlasts the pods. Only a gang that has been rebuilt and runs again leaves it.
  const phase = now === 'Running' ? now : ([previous?.phase, group.phase].find(isFinal) ?? now);
  return {
    phase,
    counts: { running, succeeded, failed },
    occupiedBy: owner && (owner.includes('/') ? owner : `${group.namespace}/${owner}`),
    scheduling: phase !== 'Pending',
  };
}

export const pluginsStatus: StatusDialect = { hasSubresource: true, summarize };
