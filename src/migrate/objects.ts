import { parseGroup } from '../model/group.js';
import { type ApiObject, GROUP_KINDS, type GroupKind, type Kind } from '../model/kinds.js';
import { parsePod } from '../model/pod.js';
import { parseQueue, type QueueKind } from '../model/queue.js';
import { fields } from '../model/raw.js';
import { kindOf } from '../sim/objects.js';
import { QUEUE_KINDS } from '../sim/usage.js';
import { blocks, type Difference, differs, type Findings } from './finding.js';
import { differenceOfMark } from './marks.js';

// What tutti treats differently in pods, groups and queues.

/** Fields that are not read, by the kind that has them. */
const FIELDS: Partial<Record<Kind, Record<string, string>>> = {
  volcanoQueue: {
    dequeueStrategy: 'is not applied: a job that cannot start blocks those behind it only through its hold',
    extendClusters: 'is not read',
  },
  kaiGroup: {
    schedulingBackoff: 'is not read: a gang is tried again when something changes that could help it',
    minSubGroup: 'is not read: every subgroup must have its minimum',
  },
};

/** The same problem with another value is one finding. */
const subjectOfProblem = (problem: string): string => problem.replace(/ is ("|\d|\{|\[).*$/s, '');

/** The parsers are the scheduler's own, so whatever it would refuse is found. */
function problemOf(kind: Kind, object: ApiObject): string | undefined {
  if (kind === 'pod') return parsePod(object).problem;
  if (GROUP_KINDS.includes(kind as GroupKind)) return parseGroup(kind as GroupKind, object).spec.problem;
  return QUEUE_KINDS.includes(kind as QueueKind) ? parseQueue(kind as QueueKind, object).problem : undefined;
}

export const SURVEYED_KINDS: readonly Kind[] = ['pod', ...GROUP_KINDS, ...QUEUE_KINDS, 'koordinatorReservation'];

export function surveyObjects(objects: readonly ApiObject[], findings: Findings): void {
  const marks = new Map<string, Difference | undefined>();
  for (const object of objects) {
    const kind = kindOf(object);
    if (kind === 'koordinatorReservation')
      findings.add(blocks("Koordinator's Reservation", 'is not supported: its room is not kept'), [object]);
    if (!kind || !SURVEYED_KINDS.includes(kind)) continue;

    const problem = problemOf(kind, object);
    if (problem) findings.add(blocks(subjectOfProblem(problem), `its pods would wait: ${problem}`), [object]);
    for (const key of new Set([
      ...Object.keys(fields(object.metadata.labels)),
      ...Object.keys(fields(object.metadata.annotations)),
    ])) {
      const difference = marks.has(key) ? marks.get(key) : marks.set(key, differenceOfMark(key)).get(key);
      if (difference && !problem?.includes(key)) findings.add(difference, [object]);
    }
    for (const [field, difference] of Object.entries(FIELDS[kind] ?? {})) {
      const value = fields(object.spec)[field];
      // The first is the default, which the API server fills in.
      if (value !== undefined && value !== 'traverse')
        findings.add(differs(`${object.kind} spec.${field}`, difference), [object]);
    }
  }
}
