import type { Resources } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Ledger } from './ledger.js';
import type { Signals } from './signals.js';
import type { NodeInfo } from './nodes.js';

export interface Reservation {
  /** Amounts may be more than is free, so that room is caught as it comes free. */
  readonly rooms: readonly { readonly nodeInfo: NodeInfo; readonly room: Resources }[];
  /** Nodes whose free devices are kept too. */
  readonly deviceNodes?: readonly NodeInfo[];
  /** Whether this unit may use the room, as its owner or by outranking it. */
  yieldsTo(unit: Unit): boolean;
}

/** Room kept for pods that are not placed: nominations, holds and `minResources`. */
export class Reservations {
  /** Those that keep devices from the unit in view. */
  readonly keepingDevices = new Set<Reservation>();
  readonly #ledger: Ledger;
  readonly #signals: Signals;
  /** `taken` is the part that the ledger shows now. */
  readonly #entries = new Map<string, { readonly reservation: Reservation; taken: Reservation['rooms'] | undefined }>();

  constructor(ledger: Ledger, signals: Signals) {
    this.#ledger = ledger;
    this.#signals = signals;
  }

  get(key: string): Reservation | undefined {
    return this.#entries.get(key)?.reservation;
  }

  /** Takes effect at the next `viewAs`. Units that wait for the nodes of an earlier one under this key are woken. */
  set(key: string, reservation: Reservation): void {
    this.delete(key);
    this.#entries.set(key, { reservation, taken: undefined });
  }

  delete(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    this.#book(entry.taken, -1);
    this.#entries.delete(key);
    this.keepingDevices.delete(entry.reservation);
    for (const { nodeInfo } of entry.reservation.rooms) this.#signals.freed(nodeInfo);
  }

  /** Makes the ledger show the room that this unit may use. With no unit, it shows no reservation at all. */
  viewAs(unit: Unit | undefined): void {
    for (const entry of this.#entries.values()) {
      const applies = unit !== undefined && !entry.reservation.yieldsTo(unit);
      if (applies === (entry.taken !== undefined)) continue;
      this.#book(entry.taken, -1);
      // The row of a node that has gone may be another node's by now.
      entry.taken = applies ? entry.reservation.rooms.filter(({ nodeInfo }) => nodeInfo.node) : undefined;
      this.#book(entry.taken, 1);
      if (applies && entry.reservation.deviceNodes?.length) this.keepingDevices.add(entry.reservation);
      else this.keepingDevices.delete(entry.reservation);
    }
  }

  #book(rooms: Reservation['rooms'] | undefined, sign: 1 | -1): void {
    for (const { nodeInfo, room } of rooms ?? []) this.#ledger.reserve(nodeInfo, room, sign);
  }
}
