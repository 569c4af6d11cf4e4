// Pods that were let into held room, or ahead in line, on a time limit that only an eviction can enforce.
import type { Cache } from '../cache/cache.js';
import { linkedWith } from '../cache/links.js';
import { Precedence } from '../cache/precedence.js';
import type { Reservation } from '../cache/reservations.js';
import type { Placement } from '../cache/transaction.js';
import { NONE } from '../model/raw.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { type Planner, type Start, starts } from '../plan/planner.js';

/** Whether these placements rest on a time limit, so that the pods are to be held to it. */
export function restsOnLimit(cache: Cache, unit: Unit, placements: readonly Placement[]): boolean {
  if (unit.runMs === undefined) return false;
  if (unit.profile.order === 'shortest') return true;
  const precedence = new Precedence(cache, unit);
  const family = ({ queue }: Unit): unknown => cache.quotas.usage.tree.get(queue)?.path.at(-2);
  return [...cache.reservations.holds].some(
    (hold) =>
      precedence.mayUse(hold) &&
      !precedence.hasRightTo(hold) &&
      (placements.some(({ nodeInfo }) => hold.rooms.has(nodeInfo)) ||
        (cache.quotas.isCapped(hold.owner.queue) && family(hold.owner) === family(unit))),
  );
}

export function hasOverstayed({ timeLimits, pods, clock }: Cache, pod: Pod): boolean {
  return (timeLimits.evictAfter(pod) ?? Infinity) <= clock.now() && !pods.leaving.has(pod.uid);
}

/** The pods that a hold waits for and that have overstayed. */
export function overstayersOf(cache: Cache, { waitsFor }: Reservation): readonly Pod[] {
  if (cache.timeLimits.limited.size === 0) return NONE;
  return [...waitsFor].flatMap((uid) => {
    const pod = cache.ledger.podInfo(uid)?.pod;
    return pod && hasOverstayed(cache, pod) ? pod : [];
  });
}

/** The pod, and if its gang would be left below its minimum, every live member of that gang and of linked ones. */
export function goingWith(cache: Cache, pod: Pod): readonly Pod[] {
  const { gangs } = cache;
  const gang = gangs.of(pod);
  if (!gang) return [pod];
  const staying = gang.members('bound', 'running').filter((member) => !hasOverstayed(cache, member));
  const { minimum = Infinity, roles = NONE, evictsWhole } = gang.spec ?? {};
  if (staying.length + gang.count.succeeded >= minimum && roles.length === 0 && !evictsWhole) return [pod];
  return (linkedWith(gangs, gang, () => true) ?? [gang]).flatMap((one) => one.members('bound', 'running'));
}

/** The fewest overstayers whose eviction lets a hold's owner start, under the present view. */
export async function clearOverstayers(
  planner: Planner,
  unit: Unit,
  hold: Reservation,
): Promise<{ victims: Placement[]; start: Start } | undefined> {
  const { cache } = planner;
  const { ledger, pods } = cache;
  const jobs: (readonly Pod[])[] = [];
  for (const pod of overstayersOf(cache, hold))
    if (!jobs.some((job) => job.some(({ uid }) => uid === pod.uid))) jobs.push(goingWith(cache, pod));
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
