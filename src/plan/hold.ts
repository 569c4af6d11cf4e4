import type { PodInfo, NodeInfo } from '../cache/nodes.js';
import type { DeviceClaim } from '../model/claims/device-claim.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { groupAlike } from './order.js';
import type { Planner } from './planner.js';
import type { Placement } from './trial.js';

const SHAPES_CHECKED = 4;

export const canEnd = (pod: Pod): boolean => pod.canEnd || pod.terminating;

/** Where a gang would go once the pods that can end have ended, on the nodes with the fewest to wait for. */
export async function planHold(planner: Planner, unit: Unit): Promise<readonly Placement[] | undefined> {
  const { ledger } = planner.cache;
  const usable = usableNodes(planner, unit.members);
  if (
    !groupAlike(unit.members)
      .slice(0, SHAPES_CHECKED)
      .every((group) => mayEverFit(planner, group, usable))
  )
    return undefined;
  const blockers = blockersByNode(usable, unit);
  const lifted: PodInfo[] = [];
  const { claims } = planner.framework;
  const { byUser, unused } = deviceClaimsInTheWay(planner, unit);
  const restorers = [claims.lift(unused)];
  const trial = planner.trial();
  let placements: Placement[] | undefined;
  // In doubling batches, so that the cost follows the gang's size and not the cluster's. A gang that only its queue
  // holds up may have no pod in its way.
  for (let from = 0, size = 1; from < Math.max(1, blockers.length) && !placements; from += size, size *= 2) {
    const batch = blockers.slice(from, from + size).flat();
    restorers.push(claims.lift(batch.flatMap(({ pod }) => byUser.get(pod.uid) ?? [])));
    for (const podInfo of batch) {
      ledger.discharge(podInfo.pod.uid);
      lifted.push(podInfo);
    }
    if ((await planner.topology.fit(trial, unit.members)) === 'fits') placements = trial.placements.slice();
  }
  trial.undo();
  for (const { pod, nodeInfo } of lifted) ledger.charge(pod, nodeInfo);
  for (const restore of restorers) restore();
  return placements;
}

/** The allocated claims that will come free: each under one of its users, or as unused if they have all ended. */
function deviceClaimsInTheWay(
  { cache }: Planner,
  unit: Unit,
): { byUser: Map<string, DeviceClaim[]>; unused: DeviceClaim[] } {
  const found = { byUser: new Map<string, DeviceClaim[]>(), unused: [] as DeviceClaim[] };
  if (unit.members.every(({ deviceClaims }) => deviceClaims.length === 0)) return found;
  for (const claim of cache.devices.claims.items.values()) {
    const { allocation, reservedFor } = claim;
    if (!allocation || reservedFor.length === 0 || reservedFor.some((uid) => cache.pods.isWaiting(uid))) continue;
    const users = reservedFor.flatMap((uid) => cache.ledger.podInfo(uid)?.pod ?? []);
    const [first] = users;
    if (!first) found.unused.push(claim);
    else if (users.every(canEnd)) found.byUser.set(first.uid, [...(found.byUser.get(first.uid) ?? []), claim]);
  }
  return found;
}

/** A quick bound, which spares a gang that is plainly too large the lifting of every pod in the cluster. */
function mayEverFit({ framework }: Planner, group: readonly Pod[], nodes: readonly NodeInfo[]): boolean {
  const { requests } = group[0]!.shape;
  const names = framework.fitTerms(group[0]!).flatMap(({ name }) => (requests.has(name) ? name : []));
  let missing = group.length;
  for (const { node, podInfos } of nodes) {
    let copies = missing;
    for (const name of names) {
      let lasting = node!.allocatable.get(name) ?? 0n;
      for (const { pod } of podInfos) if (!canEnd(pod)) lasting -= pod.shape.requests.get(name) ?? 0n;
      copies = Math.min(copies, Math.max(0, Number(lasting / requests.get(name)!)));
    }
    if ((missing -= copies) === 0) return true;
  }
  return false;
}

function blockersByNode(nodes: readonly NodeInfo[], { names }: Unit): PodInfo[][] {
  const blocks = ({ pod }: PodInfo): boolean => canEnd(pod) && !names.includes(pod.membership?.gang ?? '');
  return nodes
    .map(({ podInfos }) => podInfos.filter(blocks))
    .filter((podInfos) => podInfos.length > 0)
    .sort((a, b) => a.length - b.length);
}

/** The nodes whose labels and taints suit at least one of the pods, by name. */
export function usableNodes({ cache, framework }: Planner, pods: readonly Pod[]): NodeInfo[] {
  const { engine, nodes } = cache;
  return engine.withArena((arena) => {
    const usable = arena.mask(1);
    for (const [pod] of groupAlike(pods))
      engine.kernels.either(usable, framework.nodeRules.codes(pod!.shape, cache.profileOf(pod!)), engine.count);
    const { u8 } = engine.heap;
    return nodes.ordered.filter(({ slot }) => u8[usable + slot] === 0);
  });
}
