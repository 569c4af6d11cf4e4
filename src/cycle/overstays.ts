// Pods that were let into held room, or ahead in line, on a time limit that only an eviction can enforce.
import type { Cache } from '../cache/cache.js';
import { linkedWith } from '../cache/links.js';
import { Precedence } from '../cache/precedence.js';
import type { Reservation } from '../cache/reservations.js';
import type { Placement } from '../cache/transaction.js';
import { essentialAmong } from '../model/essential.js';
import { NONE } from '../model/raw.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { type Planner, type Start, starts } from '../plan/planner.js';

/** Whether these placements rest on a time limit, so that the pods are to be held to it. */
export function restsOnLimit(cache: Cache, unit: Unit, placements: readonly Placement[]): boolean {
  if (unit.runMs === undefined) return false;
  if (unit.profile.order === 'shortest') return true;
  const precedence = new Precedence(cache, unit);
  return [...cache.reservations.holds].some(
    (hold) =>
      precedence.mayUse(hold) &&
      !precedence.hasRightTo(hold) &&
      (placements.some(({ nodeInfo }) => hold.rooms.has(nodeInfo)) ||
        cache.quotas.shareALimit(hold.owner.members, unit.members)),
  );
}

export function hasOverstayed({ timeLimits, pods, clock }: Cache, pod: Pod): boolean {
  return (timeLimits.evictAfter(pod) ?? Infinity) <= clock.now() && !pods.leaving.has(pod.uid);
}

/** For each job that a hold waits for and that has overstayed, the pods that would go. */
export function overstayersOf(cache: Cache, { waitsFor }: Reservation): (readonly Pod[])[] {
  const seen = new Set<string>();
  return [...waitsFor].flatMap((uid) => {
    const pod = cache.ledger.podInfo(uid)?.pod;
    const job = pod && !seen.has(uid) && hasOverstayed(cache, pod) ? goingWith(cache, pod) : NONE;
    for (const member of job) seen.add(member.uid);
    return job.length > 0 ? [job] : [];
  });
}

/**
 * The pod, and if its gang cannot spare it, every live member of that gang and of linked ones. Empty if one of those
 * may not be evicted, or while the gang's commit is under way.
 */
export function goingWith(cache: Cache, pod: Pod): readonly Pod[] {
  const { gangs, timeLimits } = cache;
  const gang = gangs.of(pod);
  if (!gang) return [pod];
  if (gang.committing || gang.unfinished) return NONE;
  const live = gang.members('bound', 'running');
  const staying = live.filter((member) => !hasOverstayed(cache, member));
  const { minimum = Infinity, roles = NONE, evictsWhole } = gang.spec ?? {};
  const canSpare = staying.length + gang.count.succeeded >= minimum && roles.length === 0 && !evictsWhole;
  if (canSpare && !essentialAmong(live, minimum).has(pod.uid)) return [pod];
  const going = (linkedWith(gangs, gang, () => true) ?? [gang]).flatMap((one) => one.members('bound', 'running'));
  return going.some((other) => timeLimits.evictAfter(other) === undefined && timeLimits.isProtected(other))
    ? NONE
    : going;
}

/** The fewest overstayers whose eviction lets a hold's owner start, under the present view. */
export async function clearOverstayers(
  planner: Planner,
  unit: Unit,
  hold: Reservation,
): Promise<{ victims: Placement[]; start: Start } | undefined> {
  const { cache } = planner;
  const { ledger, pods } = cache;
  const jobs = overstayersOf(cache, hold);
  const startWithout = async (gone: readonly (readonly Pod[])[]): Promise<Start | undefined> => {
    const tx = planner.begin();
    const leaving = [...pods.leaving].filter((uid) => pods.isGoing(uid));
    for (const uid of new Set([...leaving, ...gone.flat().map(({ uid }) => uid)])) tx.remove(ledger.podInfo(uid)!.pod);
    const outcome = await planner.tryMembers(unit, unit.members);
    tx.rollback();
    return starts(outcome) ? outcome : undefined;
  };
  let [needed, start] = [jobs, jobs.length > 0 ? await startWithout(jobs) : undefined];
  if (!start) return undefined;
  for (const job of jobs) {
    const others = needed.filter((other) => other !== job);
    const sparing = await startWithout(others);
    if (sparing) [needed, start] = [others, sparing];
  }
  return { victims: [...new Set(needed.flat().map(({ uid }) => ledger.podInfo(uid)!))], start };
}
