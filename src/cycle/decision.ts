import type { Cache } from '../cache/cache.js';
import type { Demand } from '../cache/quota/demands.js';
import { sharesOf } from '../cache/quota/shares.js';
import type { Reservation } from '../cache/reservations.js';
import type { Placement, Transaction } from '../cache/transaction.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Failure } from '../plan/planner.js';
import type { Ground } from '../plan/preemption/policy.js';
import type { Hint } from '../queue/hint.js';

/** Reservations to set, by key. Undefined releases one. */
export type Changes = readonly (readonly [key: string, reservation: Reservation | undefined])[];

export interface Eviction extends Placement {
  readonly ground: Ground | 'overstay';
}

export interface Waiting {
  readonly obstacle: Failure['result'];
  readonly status: Status;
  readonly retryOn: Hint;
}

/** A gang's spare members that its cap would not let start, and that must not ask for nodes. */
export interface BeyondCap {
  readonly uids: ReadonlySet<string>;
  readonly status: Status;
}

/** What a scheduling cycle decides for one unit. It is a value: nothing has happened yet. */
export type Decision = { readonly reserve: Changes } &
  /** With `onLimit`, the pods got their place by their time limits, and may be evicted once past them. */
  (
    | { readonly type: 'bind'; readonly placements: readonly Placement[]; readonly onLimit: boolean }
    /** A Volcano group may be `Inqueue`, so that its controller makes its pods. */
    | { readonly type: 'admit' }
    /** The unit is nominated for these placements. With no victims, it waits for pods that are already leaving. */
    | ({
        readonly type: 'preempt';
        readonly victims: readonly Eviction[];
        readonly placements: readonly Placement[];
      } & Waiting)
    | ({
        readonly type: 'wait';
        readonly demand?: Demand | undefined;
        readonly beyondCap?: BeyondCap | undefined;
      } & Waiting)
  );

/** What one of a waiting unit's pods is told. */
export const statusOf = (decision: Extract<Decision, Waiting>, { uid }: Pod): Status =>
  decision.type === 'wait' && decision.beyondCap?.uids.has(uid) ? decision.beyondCap.status : decision.status;

/** Makes the cache look as it would once the decision had been applied. */
export function rehearse(tx: Transaction, decision: Decision): void {
  if (decision.type === 'bind') for (const { pod, nodeInfo } of decision.placements) tx.place(pod, nodeInfo);
  if (decision.type === 'preempt') for (const { pod } of decision.victims) tx.evict(pod);
  if (decision.type === 'wait' && decision.demand) tx.demand(decision.demand);
  for (const [key, reservation] of decision.reserve) tx.reserve(key, reservation);
  tx.flush();
}

const NO_ROOMS: Reservation['rooms'] = new Map();
export const NO_PODS: Reservation['waitsFor'] = new Set();

/** A reservation under the owner's key, of the quota that `pods` ask for. They must not be charged. */
export function reservationFor(
  cache: Cache,
  owner: Unit,
  pods: readonly Pod[],
  rest: Pick<Reservation, 'kind'> & Partial<Reservation>,
): Reservation {
  const [shares, quota] = [sharesOf(cache, owner, pods), cache.quotas.partsOf(pods)];
  return { key: owner.key, owner, shares, quota, rooms: NO_ROOMS, placements: [], waitsFor: NO_PODS, ...rest };
}
