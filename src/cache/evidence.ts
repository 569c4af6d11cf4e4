// What the commit records on a gang's pods tell a new leader.
import { isLive } from '../model/pod.js';
import type { Pod } from '../model/types.js';
import type { Cache } from './cache.js';
import type { Gang } from './gang.js';
import { linkedWith } from './links.js';

export interface CutShort {
  readonly commitId: string;
  readonly gangs: readonly Gang[];
  /** The unbound members that its records name. */
  readonly named: readonly Pod[];
  /** The live members that it bound. */
  readonly bound: readonly Pod[];
}

/** An honest gang has one or two. Records are untrusted, and each commit costs a pass over the unit. */
const COMMITS_MAX = 16;

const recordedIn = (gang: Gang): Pod[] =>
  gang
    .members('bound', 'running', 'succeeded', 'failed', 'leaving')
    .filter(({ record, nodeName }) => record && nodeName);

/** The commits that a gang's records show to be unfinished. `unproven` is set if a missing PodGroup may hide a link. */
export function cutShortIn({ gangs, pods }: Cache, gang: Gang): { commits: CutShort[]; unproven: boolean } {
  const witnesses = recordedIn(gang).filter(({ record }) => pods.isWaiting(record!.next.uid));
  if (witnesses.length === 0) return { commits: [], unproven: false };

  // A record may speak only of gangs that start together with its own.
  const linked = new Set(linkedWith(gangs, gang, () => true) ?? [gang]);
  const namedBy = new Map<string, Pod[]>();
  let unproven = gang.spec?.links.some((id) => gangs.get(id) && !gangs.get(id)!.spec) ?? true;
  for (const { record } of witnesses) {
    const next = pods.get(record!.next.uid)!;
    const itsGang = gangs.of(next);
    if (!itsGang) continue;
    if (!linked.has(itsGang)) unproven ||= !gang.group || !itsGang.group;
    else if (namedBy.has(record!.commitId)) namedBy.get(record!.commitId)!.push(next);
    else if (namedBy.size < COMMITS_MAX) namedBy.set(record!.commitId, [next]);
  }

  const commits = Array.from(namedBy, ([commitId, named]) => {
    const isOf = ({ record }: Pod): boolean => record?.commitId === commitId;
    const namedGangs = new Set(named.map((pod) => gangs.of(pod)));
    // A linked gang that started or finished without the commit is no part of it.
    const tookPart = (other: Gang): boolean =>
      namedGangs.has(other) ||
      other.members().some(isOf) ||
      (other.live === 0 && (other.waiting.size > 0 || other.count.succeeded === 0));
    const together = [...linked].filter(tookPart);
    const bound = together.flatMap((other) => other.members('bound', 'running').filter(isOf));
    return { commitId, gangs: together, named, bound };
  });
  return { commits: commits.filter(({ bound }) => bound.length > 0), unproven };
}

/** The minimum that a gang met before it fell short, if its pods show that it has started. */
export function minimumOnceMet({ pods }: Cache, gang: Gang): number | undefined {
  // If a repair was cut short, the members from before it stay started whatever becomes of it.
  if (gang.members('bound', 'running').every(({ uid }) => gang.unfinished?.bound.has(uid))) return undefined;
  const recorded = recordedIn(gang);
  const lostMember =
    recorded.some(({ record }) => {
      const next = pods.get(record!.next.uid);
      return !next || !isLive(next);
    }) ||
    (gang.group?.phase === 'Running' && gang.count.failed + gang.count.leaving > 0);
  if (lostMember) return gang.spec?.minimum ?? Infinity;
  // One that is short and has lost nobody has had its minimum raised.
  return recorded.length > 0 ? gang.live + gang.count.succeeded : undefined;
}

/** As a new leader does, lets a reader learn which gangs had started before they fell short. */
export function recallStarts(cache: Cache): void {
  for (const gang of cache.gangs.all()) {
    if (gang.metMinimum !== undefined || cutShortIn(cache, gang).commits.length > 0) continue;
    gang.metMinimum = minimumOnceMet(cache, gang);
    if (gang.metMinimum !== undefined) cache.gangs.touch(gang);
  }
}
