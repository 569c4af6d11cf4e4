// Room for the members that a gang's `minResources` promises, but that do not exist yet.
import type { Reservation } from '../cache/reservations.js';
import type { NodeInfo } from '../cache/nodes.js';
import type { Pod, Resources } from '../model/types.js';
import { usableNodes } from './hold.js';
import type { Planner } from './planner.js';

/** Volcano's Job controller also lists quota keys, which no node has. */
const QUOTA_KEY = /^(count\/|requests\.|limits\.)/;

/** What `minResources` asks for beyond these members. */
export function beyond(minResources: Resources, members: readonly Pod[]): Map<string, bigint> {
  const rest = new Map<string, bigint>();
  for (const [name, amount] of minResources) {
    const left = members.reduce(
      (sum, { shape }) => sum - (name === 'pods' ? 1n : (shape.requests.get(name) ?? 0n)),
      amount,
    );
    if (left > 0n && !QUOTA_KEY.test(name)) rest.set(name, left);
  }
  return rest;
}

/**
 * Finds `wanted` on as few nodes as it can, and on each in the same proportions, since cpu on one node and memory on
 * another would suit no pod. `lacking` is what could not be found.
 */
export function findSpareRoom(
  planner: Planner,
  members: readonly Pod[],
  wanted: Resources,
): { rooms: Reservation['rooms']; lacking: Map<string, bigint> } {
  const { ledger, nodes } = planner.cache;
  const amounts = [...wanted].map(([name, amount]) => ({ name, amount, account: ledger.account(name) }));
  const usable = usableNodes(planner, members);
  // A driver kept off the GPU nodes says nothing of where its executors may go.
  const elsewhere = amounts.some(({ account }) => !usable.some(({ slot }) => account.total.at(slot) > 0n));
  const own = new Set(members.map(({ uid }) => ledger.podInfo(uid)?.nodeInfo));
  const shareOf = ({ slot }: NodeInfo): number =>
    amounts.reduce((least, { amount, account }) => Math.min(least, Number(account.freeAt(slot)) / Number(amount)), 1);
  const offers = (elsewhere ? nodes.ordered : usable)
    .map((nodeInfo) => ({ nodeInfo, share: shareOf(nodeInfo) }))
    .filter(({ share }) => share > 0);
  offers.sort((a, b) => b.share - a.share || Number(own.has(b.nodeInfo)) - Number(own.has(a.nodeInfo)));

  const gather = (partOf: (share: number, amount: bigint) => bigint): ReturnType<typeof findSpareRoom> => {
    const lacking = new Map(wanted);
    const rooms = [];
    for (const { nodeInfo, share } of offers) {
      if (lacking.size === 0) break;
      const room = new Map<string, bigint>();
      for (const { name, amount, account } of amounts) {
        const part = least(least(partOf(share, amount), account.freeAt(nodeInfo.slot)), lacking.get(name) ?? 0n);
        if (part > 0n) room.set(name, part);
        takeFrom(lacking, name, part);
      }
      rooms.push({ nodeInfo, room });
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

/** How many members `wanted` is for, if it says so or is a multiple of what this one asks for. */
function membersIn(wanted: Resources, { shape: { requests } }: Pod): bigint | undefined {
  if (wanted.has('pods')) return wanted.get('pods');
  const [first, ...rest] = [...wanted].map(([name, amount]) => {
    const each = requests.get(name);
    return each && amount % each === 0n ? amount / each : undefined;
  });
  return rest.every((count) => count === first) ? first : undefined;
}

const least = (a: bigint, b: bigint): bigint => (a < b ? a : b);

/** Takes up to `amount`, and returns how much was not there to take. */
export function takeFrom(room: Map<string, bigint>, name: string, amount: bigint): bigint {
  const left = (room.get(name) ?? 0n) - amount;
  if (left > 0n) room.set(name, left);
  else room.delete(name);
  return left < 0n ? -left : 0n;
}
