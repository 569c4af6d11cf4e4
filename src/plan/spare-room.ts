// Room for the members that a gang's `minResources` promises, but that do not exist yet.
import type { NodeInfo } from '../cache/nodes.js';
import type { Rooms } from '../cache/reservations.js';
import type { Transaction } from '../cache/transaction.js';
import type { GangId } from '../model/gang.js';
import { describeGang } from '../model/group.js';
import { formatQuantity } from '../model/quantity.js';
import type { Pod, Resources, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { type LaterMembers, laterMembersOf, membersIn, modelsOf } from './later-members.js';
import type { Planner } from './planner.js';

const NO_SPARE: ReadonlyMap<GangId, Rooms> = new Map();

const describe = (amounts: Resources): string =>
  [...amounts].map(([name, amount]) => `${formatQuantity(name, amount)} ${name}`).join(', ');

/** Takes room for each gang's later members in a transaction that has placed the first ones, or says what it lacks. */
export function spareRoomFor(
  planner: Planner,
  tx: Transaction,
  unit: Unit,
  members: readonly Pod[],
): ReadonlyMap<GangId, Rooms> | Status {
  let spare = NO_SPARE;
  for (const later of laterMembersOf(unit, members)) {
    const { gang } = later.first[0]!.membership!;
    tx.flush();
    const { rooms, lacking } = findSpareRoom(planner, later);
    if (lacking.size > 0) {
      const cause = `gang ${describeGang(gang)}: its minResources need room for ${describe(later.wanted)} besides its first members`;
      const message = `${cause}, and the nodes that they could use lack ${describe(lacking)}.`;
      return { reason: 'Unschedulable', message, cause };
    }
    tx.take(rooms);
    spare = new Map(spare).set(gang, rooms);
  }
  return spare;
}

/**
 * Finds `wanted` on as few nodes as it can, and on each in the same proportions, since cpu on one node and memory on
 * another would suit no pod. `lacking` is what could not be found.
 */
export function findSpareRoom(planner: Planner, later: LaterMembers): { rooms: Rooms; lacking: Resources } {
  const { ledger } = planner.cache;
  const { first: members, wanted } = later;
  const amounts = [...wanted].map(([name, amount]) => ({ name, amount, account: ledger.account(name) }));
  const own = new Set(members.map(({ uid }) => ledger.podInfo(uid)?.nodeInfo));
  const shareOf = ({ slot }: NodeInfo): number =>
    amounts.reduce((least, { amount, account }) => Math.min(least, Number(account.freeAt(slot)) / Number(amount)), 1);
  const offers = planner.framework
    .usableNodes(modelsOf(planner, later))
    .map((nodeInfo) => ({ nodeInfo, share: shareOf(nodeInfo) }))
    .filter(({ share }) => share > 0);
  offers.sort((a, b) => b.share - a.share || Number(own.has(b.nodeInfo)) - Number(own.has(a.nodeInfo)));

  const gather = (partOf: (share: number, amount: bigint) => bigint): ReturnType<typeof findSpareRoom> => {
    const lacking = new Map(wanted);
    const rooms = new Map<NodeInfo, Resources>();
    for (const { nodeInfo, share } of offers) {
      if (lacking.size === 0) break;
      const room = new Map<string, bigint>();
      for (const { name, amount, account } of amounts) {
        const part = least(least(partOf(share, amount), account.freeAt(nodeInfo.slot)), lacking.get(name) ?? 0n);
        if (part > 0n) room.set(name, part);
        takeFrom(lacking, name, part);
      }
      rooms.set(nodeInfo, room);
    }
    return { rooms, lacking };
  };
  // Their size is only a guess, so room in any pieces is accepted too.
  const count = membersIn(wanted, members[0]!);
  const whole = count && gather((share, amount) => (amount * BigInt(Math.floor(share * Number(count) + 1e-9))) / count);
  return whole && whole.lacking.size === 0
    ? whole
    : gather((share, amount) => BigInt(Math.ceil(share * Number(amount))));
}

const least = (a: bigint, b: bigint): bigint => (a < b ? a : b);

/** Takes up to `amount`, and returns how much was not there to take. */
export function takeFrom(room: Map<string, bigint>, name: string, amount: bigint): bigint {
  const left = (room.get(name) ?? 0n) - amount;
  if (left > 0n) room.set(name, left);
  else room.delete(name);
  return left < 0n ? -left : 0n;
}
