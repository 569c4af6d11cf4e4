// What one gang lacks, by the rules of a gang's life.
import type { Cache } from '../cache/cache.js';
import { type Gang, olderFirst } from '../cache/gang.js';
import type { GangSpec } from '../model/gang.js';
import { describeGang } from '../model/group.js';
import { resourceName } from '../model/kinds.js';
import { LARGEST_GANG } from '../model/limits.js';
import { chooseMinimum, chooseReplacements } from '../model/minimum.js';
import type { Pod, Status } from '../model/types.js';
import type { Need } from '../model/unit.js';

export const waitForGang = (message: string): Status => ({ reason: 'WaitingForGang', message });

/** Why what the gang asks for is not known, or cannot be had. */
export function specProblem({ gangs, priorityClasses }: Cache, gang: Gang): Status | undefined {
  const name = (): string => describeGang(gang.id);
  if (!gang.group) {
    for (const { membership } of gang.waiting.values()) {
      if (!membership!.needsGroup) continue;
      const kind = membership!.groupKind!;
      const { unknown, availability } = gangs.groups[kind];
      if (unknown) return { reason: 'SchedulerError', message: `PodGroup ${name()} is not known: ${unknown}` };
      const where =
        availability === 'absent' ? `; the cluster does not serve ${resourceName(kind)}` : ` in ${resourceName(kind)}`;
      return waitForGang(`PodGroup ${name()} does not exist${where}`);
    }
  }
  const { spec } = gang;
  if (!spec)
    return waitForGang(
      `gang ${name()} has no PodGroup, and no member that states its minimum (such as by min-available or task-groups)`,
    );
  if (spec.problem) return { reason: 'Invalid', message: `gang ${name()}: ${spec.problem}` };
  if (gang.size > LARGEST_GANG)
    return { reason: 'Invalid', message: `gang ${name()} has more than the limit of ${LARGEST_GANG} members` };
  if (spec.priorityClassName && priorityClasses.unknown && priorityClasses.availability !== 'forbidden') {
    return {
      reason: 'SchedulerError',
      message: `gang ${name()} names a priority class, and ${priorityClasses.unknown}`,
    };
  }
  return undefined;
}

/** Whether further members may be placed one at a time. */
export function isWhole(gang: Gang): boolean {
  // Under `only-waiting` there is no surplus: every further batch is a minimum of its own.
  if (gang.spec?.countsRunning === false && gang.spec.minimum > 1) return false;
  if (gang.committing) return true;
  if (gang.unfinished) return false;
  if (gang.spec?.countsRunning === false) return gang.started;
  if (gang.started && gang.isMetBy('assumed', 'bound', 'running', 'succeeded')) return true;
  // Even with no minimum, the first member waits for the gang's links and for room for its minResources.
  return gang.spec?.links.length === 0 && gang.spec.minResources.size === 0 && gang.isMetBy();
}

/** Whether what it lacks is not known until a commit ends. If the minimum's binds fail, so do those of its surplus. */
export const isInDoubt = (gang: Gang): boolean =>
  gang.committing !== undefined || (gang.count.assumed > 0 && !gang.started && !gang.unfinished);

/** Whether a gang that links to this one need wait for it no longer. */
export const hasStarted = (gang: Gang): boolean =>
  gang.started || (gang.count.succeeded > 0 && gang.waiting.size === 0 && gang.isMetBy('succeeded'));

interface Found {
  readonly need: Need;
  readonly notBefore: number;
  /** Whether the chosen members restore nothing that the gang has lost. */
  readonly surplus?: boolean;
}

export function needOf(gang: Gang, spec: GangSpec): Found | { wait: Status } {
  const named = gang.unfinished?.named;
  const waiting = [...gang.waiting.values()];
  // A gang that is still arriving has nothing to choose from, and would be sorted again for each member.
  if (gang.size >= spec.minimum || gang.size > waiting.length)
    waiting.sort(
      (a, b) =>
        (named ? Number(named.has(b.uid)) - Number(named.has(a.uid)) : 0) ||
        b.membership!.rank - a.membership!.rank ||
        b.priority - a.priority ||
        olderFirst(a, b),
    );
  const live = gang.live + gang.count.assumed > 0;
  const counts = live && (spec.countsRunning || gang.unfinished);
  const counted = counts ? gang.counted('assumed', 'bound', 'running', 'succeeded') : [];
  const need = (from: readonly Pod[], chosen: readonly Pod[]): Need => ({
    gang: gang.id,
    spec,
    counted: from,
    waiting,
    chosen,
  });
  const choice = chooseMinimum(spec, counted, waiting);
  if ('chosen' in choice) {
    const surplus = !spec.countsRunning && gang.started && gang.live >= spec.minimum;
    return { need: need(counted, choice.chosen), notBefore: 0, surplus };
  }

  // The replacements that exist go ahead of those that may never come, unless the minimum has been raised.
  if (counts && spec.repairsInPart && gang.started && !gang.raised) {
    const replacements = chooseReplacements(spec, counted, waiting);
    // With none, its surplus goes on, one by one.
    const surplus = replacements.length === 0;
    return {
      need: need(counted, surplus ? waiting.slice(0, 1) : replacements),
      notBefore: gang.debounce.repairAt,
      surplus,
    };
  }

  const finished = live ? [] : finishedPeers(gang, spec, waiting);
  const rest = finished.length > 0 ? chooseMinimum(spec, finished, waiting) : choice;
  if ('chosen' in rest) return { need: need(finished, waiting), notBefore: gang.debounce.settledAt };
  const gated =
    gang.count.idle > 0 ? ` (not counting ${gang.count.idle} that are gated or name another scheduler)` : '';
  const policy = live && !counts ? ', and under the match policy only-waiting those that run do not count' : '';
  return { wait: waitForGang(`gang ${describeGang(gang.id)} has too few members: ${choice.lacking}${gated}${policy}`) };
}

/**
 * The last retry of a job may outlive all its peers, and could never muster a whole minimum again. Members that
 * succeeded count for it, if they have its controller: those of an earlier run under the same name do not. A group
 * of an exact size needs no controller to tell them apart, since its run ends only when that many have succeeded.
 */
function finishedPeers(gang: Gang, spec: GangSpec, waiting: readonly Pod[]): Pod[] {
  if (spec.exactSize && gang.count.succeeded < spec.minimum) return gang.members('succeeded');
  const owner = waiting[0]?.controller?.uid;
  if (!owner || !spec.countsRunning || gang.count.succeeded === 0) return [];
  return gang.members('succeeded').filter(({ controller }) => controller?.uid === owner);
}
