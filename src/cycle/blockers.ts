// Tells a unit what is in its way, where that is not its own: a reservation, or its queue's node groups.
import type { NodeInfo } from '../cache/nodes.js';
import { describeExcess } from '../cache/quota/limits.js';
import type { Queue } from '../cache/quota/queue.js';
import { describeNodeGroups } from '../model/dialects/volcano-node-groups.js';
import { describeQueue, waitForQueue } from '../cache/quota/queue-tree.js';
import type { Reservation } from '../cache/reservations.js';
import type { Transaction } from '../cache/transaction.js';
import type { Status } from '../model/types.js';
import { compareUnits, describeUnit, type Unit } from '../model/unit.js';
import { chargedFor, laterMembersOf } from '../plan/later-members.js';
import { groupAlike } from '../plan/order.js';
import { type Failure, type Planner, starts } from '../plan/planner.js';

const SHAPES_CHECKED = 4;

const WHY: Readonly<Record<Reservation['kind'], string>> = {
  hold: 'which is ahead in line',
  nomination: 'which is waiting for evicted pods to leave',
  minResources: 'whose minResources ask for it',
  admission: 'which has just been admitted',
};

const heldFor = ({ owner, kind }: Reservation): string => `is held for ${describeUnit(owner)}, ${WHY[kind]}`;
const byRank = (a: Reservation, b: Reservation): number => compareUnits(a.owner, b.owner);

/** The status of a failed plan, reworded if a withheld reservation has a part in it. The view is not kept. */
export async function nameBlocker(
  planner: Planner,
  tx: Transaction,
  unit: Unit,
  { result, status }: Failure,
): Promise<Status> {
  const withheld = [...planner.cache.reservations.withheld];
  if (withheld.length === 0) return status;
  if (result === 'over-cap') return nameQuotaBlocker(planner, tx, unit, withheld, status);
  const blockers = withheld.filter(keepsIdleRoomFrom(planner, unit)).sort(byRank);
  if (blockers.length === 0) return status;

  tx.view(undefined);
  const plan = await planner.search(unit);
  if (!starts(plan))
    return {
      ...status,
      message: `${status.message} Room ${heldFor(blockers[0]!)}.`,
      cause: status.cause ?? status.message,
    };
  // An autoscaler would buy nodes for `Unschedulable`, although the cluster has room.
  const blocker =
    blockers.find(({ rooms }) => plan.placements.some(({ nodeInfo }) => rooms.has(nodeInfo))) ?? blockers[0]!;
  return { reason: 'WaitingForReservation', message: `Room ${heldFor(blocker)}. Nothing else is in the way.` };
}

function nameQuotaBlocker(
  { cache: { quotas } }: Planner,
  tx: Transaction,
  unit: Unit,
  withheld: Reservation[],
  status: Status,
): Status {
  const pods = chargedFor(unit);
  const [excess] = quotas.excess(pods);
  tx.view(undefined);
  if (!excess) return status;
  const { queue, resource } = excess;
  const draws = ({ quota }: Reservation): boolean =>
    quota.some(
      ({ named, namespace, room }) => room.has(resource) && quotas.usage.route(named, namespace).chain.includes(queue),
    );
  const [blocker] = withheld.filter(draws).sort(byRank);
  if (!blocker) return status;
  const [anyway] = quotas.excess(pods);
  if (anyway) {
    const { message, ...rest } = describeExcess(quotas.usage.tree, anyway);
    return { ...rest, message: `${message}. Quota ${heldFor(blocker)}.` };
  }
  const which = queue.parent ? `that ${describeQueue(queue.spec)} has left` : 'not guaranteed to a queue';
  return waitForQueue(`the ${resource} ${which} ${heldFor(blocker)}`);
}

/** Whether a reservation has a node on which one of the unit's pods would fit but for reservations. */
function keepsIdleRoomFrom(planner: Planner, unit: Unit): (reservation: Reservation) => boolean {
  const { framework, cache } = planner;
  // Room for later members may come in any pieces.
  if (laterMembersOf(unit, unit.members).length > 0) return ({ rooms }) => rooms.size > 0;
  const groups = groupAlike(unit.members).slice(0, SHAPES_CHECKED);
  const tests = groups.map(([pod]) => {
    const [suits, terms] = [framework.suits(pod!), framework.fitTerms(pod!)];
    return (nodeInfo: NodeInfo): boolean =>
      suits(nodeInfo) &&
      terms.every(({ name, amount }) => cache.ledger.account(name).unusedAt(nodeInfo.slot) >= amount);
  });
  return ({ rooms }) => [...rooms.keys()].some((nodeInfo) => tests.some((test) => test(nodeInfo)));
}

/** A queue's node groups count as the pod's own node selector, which would puzzle a reader of the message. */
export function nameNodeGroups(queue: Queue | undefined, status: Status): Status {
  const groups = queue?.nodeAffinity && describeNodeGroups(queue.nodeAffinity);
  if (!groups) return status;
  const note = ` Its ${describeQueue(queue.spec)} may use ${groups}.`;
  return { ...status, message: status.message + note, cause: (status.cause ?? status.message) + note };
}
