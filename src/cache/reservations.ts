import { isDeepStrictEqual } from 'node:util';
import { NONE } from '../model/raw.js';
import type { Resources } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { MultiMap } from '../util/multimap.js';
import type { Cache } from './cache.js';
import type { NodeInfo } from './nodes.js';
import { amountOf } from './quota/queue.js';
import type { Shares } from './quota/shares.js';
import type { QuotaPart } from './quota/usage.js';
import type { Placement } from './transaction.js';

export type Rooms = ReadonlyMap<NodeInfo, Resources>;

/** Room that is kept for pods that are not placed. `mayUse` says whom it is kept from. */
export interface Reservation {
  /** The unit's key for a nomination or a hold, so that a unit has one of them at most. Otherwise see `keyOf`. */
  readonly key: string;
  /**
   * Why the room is kept: victims are leaving (`nomination`), the owner would starve (`hold`), a running gang's later
   * members do not exist yet (`minResources`), or no member of an admitted group does (`admission`).
   */
  readonly kind: 'nomination' | 'hold' | 'minResources' | 'admission';
  readonly owner: Unit;
  /** Where the owner stood when the room was granted, before that room was charged to it. */
  readonly shares: Shares;
  /** Amounts may be more than is free, so that room is caught as it comes free. */
  readonly rooms: Rooms;
  readonly quota: readonly QuotaPart[];
  /** Where the owner's pods are to go. Free devices are kept on the nodes of those that claim any. */
  readonly placements: readonly Placement[];
  /** The UIDs of the pods that have to go first. A hold also lists their gangs. A nomination with none is unverified. */
  readonly waitsFor: ReadonlySet<string>;
  /** When a hold's owner can start at the latest. Undefined unless all the pods that it waits for have limits. */
  readonly startsAt?: number | undefined;
  /** When a hold begins to apply to younger units of its own priority. */
  readonly agedAt?: number;
  readonly expiresAt?: number;
}

export const keyOf = (kind: 'minResources' | 'admission', gang: string): string => `${kind} ${gang}`;

/** These count as their queue's use. A hold or an admission only keeps quota from those who may not use it. */
export const isCharged = ({ kind }: Reservation): boolean => kind === 'nomination' || kind === 'minResources';

/** Whether the owner had a claim when the room was granted, and with these shares has none. */
export function hasLostClaim({ shares }: Reservation, now: Shares): boolean {
  for (const [id, names] of shares) if (names?.length && !now.get(id)?.length) return true;
  return false;
}

/** Every reservation, and the view: those whose room the ledger and the queues now show as taken. */
export class Reservations {
  readonly byNode = new MultiMap<NodeInfo, Reservation>();
  readonly holds = new Set<Reservation>();
  readonly withheld = new Set<Reservation>();
  /** The nodes whose free devices are withheld. */
  readonly deviceNodes = new MultiMap<NodeInfo, Reservation>();
  /** For each unit whose hold ran to its maximum age, when it may have another. */
  readonly restingUntil = new Map<string, number>();
  readonly #cache: Cache;
  readonly #byKey = new Map<string, Reservation>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  get size(): number {
    return this.#byKey.size;
  }

  get(key: string, kind?: Reservation['kind']): Reservation | undefined {
    const reservation = this.#byKey.get(key);
    return !kind || reservation?.kind === kind ? reservation : undefined;
  }

  all(): Iterable<Reservation> {
    return this.#byKey.values();
  }

  /** Sets or deletes a reservation, emits nothing, and returns the one before. It is not withheld until the next view. */
  put(key: string, after: Reservation | undefined): Reservation | undefined {
    const before = this.#byKey.get(key);
    if (before && this.withheld.has(before)) this.#book(before, -1);
    if (before) this.#file(before, -1);
    if (after) this.#file(after, 1);
    return before;
  }

  /** As `put`, for a real change. */
  commit(key: string, after: Reservation | undefined): void {
    const { events, quotas } = this.#cache;
    const before = this.put(key, after);
    if (!before && !after) return;
    events.emit('reservation', after, before);
    if (after?.kind === 'hold' && !isDeepStrictEqual(after.waitsFor, before?.waitsFor)) events.emit('holdMoved');
    if (!before) return;
    // The same room may now be open to other units.
    const demoted = before.kind !== after?.kind || before.owner.priority !== after.owner.priority;
    const opened = demoted || (after.startsAt ?? 0) > (before.startsAt ?? 0) || hasLostClaim(before, after.shares);
    for (const [nodeInfo, room] of before.rooms)
      if (opened || [...room].some(([name, amount]) => amountOf(after.rooms.get(nodeInfo), name) < amount))
        events.emit('roomFreed', nodeInfo);
    for (const { nodeInfo, allotted } of opened ? NONE : before.placements)
      if (
        allotted &&
        !after?.placements.some(
          (other) => other.nodeInfo === nodeInfo && isDeepStrictEqual(other.allotted?.shares, allotted.shares),
        )
      )
        events.emit('roomFreed', nodeInfo);
    if (quotas.usage.counting && (opened || !isDeepStrictEqual(before.quota, after.quota))) events.emit('quotaFreed');
    if (demoted || (before.rooms.size > 0 && after.rooms.size === 0)) events.emit('reservationEnded');
  }

  /** Makes these the view. Only the difference from the last one costs anything. */
  withhold(reservations: readonly Reservation[]): void {
    for (const reservation of reservations) if (!this.withheld.has(reservation)) this.#book(reservation, 1);
    if (this.withheld.size === reservations.length) return;
    const wanted = new Set(reservations);
    for (const reservation of this.withheld) if (!wanted.has(reservation)) this.#book(reservation, -1);
  }

  #file(reservation: Reservation, sign: 1 | -1): void {
    if (sign > 0) this.#byKey.set(reservation.key, reservation);
    else this.#byKey.delete(reservation.key);
    if (reservation.kind === 'hold') this.holds[sign > 0 ? 'add' : 'delete'](reservation);
    for (const nodeInfo of reservation.rooms.keys()) this.byNode.file(nodeInfo, reservation, sign);
    if (isCharged(reservation)) this.#cache.quotas.usage.book(reservation.quota, 'kept', sign);
  }

  #book(reservation: Reservation, sign: 1 | -1): void {
    const { ledger, quotas, cards } = this.#cache;
    const { rooms, quota, placements } = reservation;
    this.withheld[sign > 0 ? 'add' : 'delete'](reservation);
    // The row of a node that has gone may be another node's by now.
    for (const [nodeInfo, room] of rooms) if (nodeInfo.node) ledger.reserve(nodeInfo, room, sign);
    for (const { pod, nodeInfo, allotted } of placements) {
      if (allotted) cards.charged({ pod: allotted, nodeInfo }, sign);
      if (pod.deviceClaims.length > 0 && nodeInfo.node) this.deviceNodes.file(nodeInfo, reservation, sign);
    }
    if (quotas.usage.counting) quotas.usage.book(quota, 'withheld', sign);
  }
}
