// Whether a unit is within its queue's share, which decides both reclaim and who may use kept room.
import type { QueueId } from '../../model/gang.js';
import { isAccelerator, isCardResource } from '../../model/quantity.js';
import { NONE } from '../../model/raw.js';
import type { Pod, Resources } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import type { Cache } from '../cache.js';
import { isCharged } from '../reservations.js';
import { addDemand, type QuotaDemand } from './limits.js';
import { amountOf, type Queue } from './queue.js';

/**
 * For each of a unit's queues that has a share of something that the unit asks for: the resources on which that gives
 * it a claim, or undefined if it would be borrowing.
 */
export type Shares = ReadonlyMap<QueueId, readonly string[] | undefined>;

const NO_SHARES: Shares = new Map();

/** `pods` must not be charged. With `exact`, a claim names only resources that are short, which costs more to find. */
export function sharesOf(cache: Cache, unit: Unit, pods = unit.members, exact = false): Shares {
  const { quotas } = cache;
  if (!quotas.usage.counting) return NO_SHARES;
  const shares = new Map<QueueId, readonly string[] | undefined>();
  let usable: QuotaDemand | undefined;
  let short: readonly string[] | undefined;
  for (const [queue, wanted] of quotas.demandOf(pods)) {
    const asked = [...wanted.keys()];
    let names = asked.filter((name) => queue.entitled.has(name));
    if (names.length === 0) continue;
    const own = queue.kept.size > 0 ? (usable ??= keptFor(cache, unit)).get(queue) : undefined;
    const fits = (name: string): boolean =>
      queue.load(name) - amountOf(own, name) + amountOf(wanted, name) <= amountOf(queue.entitled, name);
    if (names.some(fits) && names.length > 1 && (exact || !names.every(fits))) {
      // Borrowing what is plentiful costs no one anything, so it does not cancel a claim on what is short.
      short ??= shortFor(cache, unit, pods, wanted);
      // If nothing is short in all, it is the accelerators that are on the wrong nodes.
      names =
        [names.filter((name) => short!.includes(name)), names.filter(isAccelerator)].find(({ length }) => length > 0) ??
        names;
    }
    // A share of cpu or memory alone is no claim on the accelerators that would come with it.
    const covers =
      asked.every((name) => !isAccelerator(name)) ||
      asked.some((name) => (isAccelerator(name) || isCardResource(name)) && queue.entitled.has(name));
    shares.set(queue.spec.id, !names.every(fits) ? undefined : covers ? names : []);
  }
  return shares;
}

/** The resources that a unit of one queue has a claim on against another. Only queues below their common parent count. */
export function claimOn(shares: Shares, ours: Queue | undefined, theirs: Queue | undefined): readonly string[] {
  if (!ours || shares.size === 0) return NONE;
  // Most queues are at the top of the tree.
  if (ours.path.length === 2 && ours !== theirs?.path.at(-2)) return shares.get(ours.spec.id) ?? NONE;
  const branch = ours.branchFrom(theirs ?? ours.path.at(-1)!).filter(({ spec }) => shares.has(spec.id));
  const claims = branch.map(({ spec }) => shares.get(spec.id));
  return claims.includes(undefined) ? [] : claims.flatMap((names) => names!);
}

/** What is kept in the unit's own queue, for the unit or for lower priorities. */
function keptFor({ reservations, quotas }: Cache, { names, queue, priority }: Unit): QuotaDemand {
  const sums: QuotaDemand = new Map();
  for (const reservation of reservations.all()) {
    const { owner, quota } = reservation;
    if (!isCharged(reservation) || owner.queue !== queue || !(priority > owner.priority || names.includes(owner.key)))
      continue;
    for (const { named, namespace, room } of quota) addDemand(sums, quotas.usage.route(named, namespace).chain, room);
  }
  return sums;
}

/** The resources that would keep the pods out even if they asked for nothing else: under a cap, or on the nodes. */
function shortFor(
  { ledger, nodes, reservations, quotas }: Cache,
  { key }: Unit,
  pods: readonly Pod[],
  wanted: Resources,
): string[] {
  const capped = quotas.excess(pods, (queue, name) => queue.load(name));
  return [...wanted.keys()].filter((name) => {
    if (capped.some(({ resource }) => resource === name)) return true;
    const account = ledger.account(name);
    const piece = pods.reduce((most, { shape }) => Math.max(most, Number(shape.requests.get(name) ?? 1n)), 1);
    let missing = Number(wanted.get(name));
    for (const nodeInfo of nodes.ordered) {
      let free = account.unusedAt(nodeInfo.slot);
      if (free < piece || nodeInfo.node!.unschedulable) continue;
      for (const other of reservations.byNode.get(nodeInfo) ?? NONE)
        if (other.key !== key) free -= Number(amountOf(other.rooms.get(nodeInfo), name));
      if (free > 0 && (missing -= free - (free % piece)) <= 0) return false;
    }
    return true;
  });
}
