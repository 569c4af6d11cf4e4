import type { Resident, Site } from '../cluster/sites.js';
import type { DeviceClaim } from '../model/claims/device-claim.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { groupAlike } from './order.js';
import type { Planner } from './planner.js';
import type { Seat } from './trial.js';

const SHAPES_CHECKED = 4;

export const canEnd = (pod: Pod): boolean => pod.canEnd || pod.terminating;

/** Where a gang would go once the pods that can end have ended, on the nodes with the fewest to wait for. */
export async function planHold(planner: Planner, unit: Unit): Promise<readonly Seat[] | undefined> {
  const { ledger } = planner.cluster;
  const usable = usableSites(planner, unit.members);
  if (
    !groupAlike(unit.members)
      .slice(0, SHAPES_CHECKED)
      .every((group) => mayEverFit(planner, group, usable))
  )
    return undefined;
  const blockers = blockersByNode(usable, unit);
  const lifted: Resident[] = [];
  const { claims } = planner.judge;
  const { byUser, unused } = deviceClaimsInTheWay(planner, unit);
  const restorers = [claims.lift(unused)];
  const trial = planner.trial();
  let seats: Seat[] | undefined;
  // In doubling batches, so that the cost follows the gang's size and not the cluster's. A gang that only its queue
  // holds up may have no pod in its way.
  for (let from = 0, size = 1; from < Math.max(1, blockers.length) && !seats; from += size, size *= 2) {
    const batch = blockers.slice(from, from + size).flat();
    restorers.push(claims.lift(batch.flatMap(({ pod }) => byUser.get(pod.uid) ?? [])));
    for (const resident of batch) {
      ledger.discharge(resident.pod.uid);
      lifted.push(resident);
    }
    if ((await planner.topology.fit(trial, unit.members)) === 'fits') seats = trial.seats.slice();
  }
  trial.undo();
  for (const { pod, site } of lifted) ledger.charge(pod, site);
  for (const restore of restorers) restore();
  return seats;
}

/** The allocated claims that will come free: each under one of its users, or as unused if they have all ended. */
function deviceClaimsInTheWay(
  { cluster, judge }: Planner,
  unit: Unit,
): { byUser: Map<string, DeviceClaim[]>; unused: DeviceClaim[] } {
  const found = { byUser: new Map<string, DeviceClaim[]>(), unused: [] as DeviceClaim[] };
  if (unit.members.every(({ deviceClaims }) => deviceClaims.length === 0)) return found;
  for (const claim of judge.claims.deviceStore.claims.items.values()) {
    const { allocation, reservedFor } = claim;
    if (!allocation || reservedFor.length === 0 || reservedFor.some((uid) => cluster.pods.isWaiting(uid))) continue;
    const users = reservedFor.flatMap((uid) => cluster.ledger.resident(uid)?.pod ?? []);
    const [first] = users;
    if (!first) found.unused.push(claim);
    else if (users.every(canEnd)) found.byUser.set(first.uid, [...(found.byUser.get(first.uid) ?? []), claim]);
  }
  return found;
}

/** A quick bound, which spares a gang that is plainly too large the lifting of every pod in the cluster. */
function mayEverFit({ judge }: Planner, group: readonly Pod[], sites: readonly Site[]): boolean {
  const { requests } = group[0]!.shape;
  const names = judge.fitTerms(group[0]!).flatMap(({ name }) => (requests.has(name) ? name : []));
  let missing = group.length;
  for (const { node, residents } of sites) {
    let copies = missing;
    for (const name of names) {
      let lasting = node!.allocatable.get(name) ?? 0n;
      for (const { pod } of residents) if (!canEnd(pod)) lasting -= pod.shape.requests.get(name) ?? 0n;
      copies = Math.min(copies, Math.max(0, Number(lasting / requests.get(name)!)));
    }
    if ((missing -= copies) === 0) return true;
  }
  return false;
}

function blockersByNode(sites: readonly Site[], { names }: Unit): Resident[][] {
  const blocks = ({ pod }: Resident): boolean => canEnd(pod) && !names.includes(pod.membership?.gang ?? '');
  return sites
    .map(({ residents }) => residents.filter(blocks))
    .filter((residents) => residents.length > 0)
    .sort((a, b) => a.length - b.length);
}

/** The nodes whose labels and taints suit at least one of the pods, by name. */
export function usableSites({ cluster, judge }: Planner, pods: readonly Pod[]): Site[] {
  const { engine, sites } = cluster;
  return engine.withArena((arena) => {
    const usable = arena.mask(1);
    for (const [pod] of groupAlike(pods))
      engine.kernels.either(usable, judge.nodeRules.verdicts(pod!.shape, cluster.profileOf(pod!)), engine.count);
    const { u8 } = engine.heap;
    return sites.ordered.filter(({ slot }) => u8[usable + slot] === 0);
  });
}
