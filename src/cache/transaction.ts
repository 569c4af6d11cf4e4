import { hasClaims } from '../model/pod-claims.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Cache } from './cache.js';
import type { NodeInfo, PodInfo } from './nodes.js';
import { Precedence } from './precedence.js';
import type { Demand } from './quota/demands.js';
import { addPods, type Amounts } from './quota/queue.js';
import type { Reservation, Rooms } from './reservations.js';
import type { Store } from './store.js';

export interface Placement {
  readonly pod: Pod;
  readonly nodeInfo: NodeInfo;
  /** On a node with cards: the pod with those that it is given. */
  readonly allotted?: Pod | undefined;
}

/** Picks the volumes, devices and cards of the pods that a transaction places. */
export interface ClaimPicker {
  take(pod: Pod, nodeInfo: NodeInfo): void;
  release(pod: Pod): void;
  /** Undefined unless the pod needs cards there. */
  allot(pod: Pod, nodeInfo: NodeInfo): Pod | undefined;
  readonly vacancies: {
    /** The pod has been taken off its node, or put back. */
    vacated(uid: string): void;
    returned(uid: string): void;
    /** Counts as free the devices whose users have all gone, and returns how to undo that. */
    liftOrphans(): (() => void) | undefined;
  };
}

/**
 * The only what-if: changes to the cache that are logged, to be rolled back before the round goes on. Transactions
 * nest. Flush the outer one before the inner one begins, and roll the inner one back first.
 */
export class Transaction {
  readonly placements: Placement[] = [];
  readonly #cache: Cache;
  readonly #claims: ClaimPicker;
  /** How to undo each step. Undefined stands for a placement. */
  readonly #log: ((() => void) | undefined)[] = [];
  #removed: Map<string, PodInfo> | undefined;
  #flushed = 0;

  constructor(cache: Cache, claims: ClaimPicker) {
    this.#cache = cache;
    this.#claims = claims;
  }

  /** The pod is charged at the next flush. A plan's last placements often need never be, which saves most of its cost. */
  place(pod: Pod, nodeInfo: NodeInfo): void {
    const needsCards = pod.shape.cards && nodeInfo.node?.cards;
    if (needsCards) this.flush();
    this.placements.push({ pod, nodeInfo, allotted: needsCards && this.#claims.allot(pod, nodeInfo) });
    this.#log.push(undefined);
  }

  /** Makes the ledger show every placement. Call it before reading the ledger. */
  flush(): void {
    for (; this.#flushed < this.placements.length; this.#flushed++) {
      const { pod, nodeInfo, allotted } = this.placements[this.#flushed]!;
      if (hasClaims(pod)) this.#claims.take(pod, nodeInfo);
      this.#cache.ledger.charge(allotted ?? pod, nodeInfo);
    }
  }

  /** Makes the ledger and the queues show the room that this unit may use. With no unit, nothing is withheld. */
  view(unit: Unit | undefined): void {
    const { reservations } = this.#cache;
    this.flush();
    if (reservations.size > 0) reservations.withhold(unit ? new Precedence(this.#cache, unit).withheld() : []);
  }

  /** Takes a charged pod off its node, and frees the devices that it was the last to use. */
  remove({ uid }: Pod): void {
    const { ledger } = this.#cache;
    this.#step(() => this.restore(uid));
    (this.#removed ??= new Map()).set(uid, ledger.podInfo(uid)!);
    ledger.discharge(uid);
    this.#claims.vacancies.vacated(uid);
  }

  /** Undoes one removal ahead of its turn. */
  restore(uid: string): void {
    const podInfo = this.#removed?.get(uid);
    if (!podInfo) return;
    this.#removed!.delete(uid);
    this.#cache.ledger.charge(podInfo.pod, podInfo.nodeInfo);
    this.#claims.vacancies.returned(uid);
  }

  /** Marks a pod as leaving. It keeps its room, and draws on its disruption budgets. */
  evict(pod: Pod): void {
    const { pods, pdbs } = this.#cache;
    this.#step(() => {
      pods.leaving.delete(pod.uid);
      pdbs.spend(pod, -1);
    });
    pods.leaving.add(pod.uid);
    pdbs.spend(pod, 1);
  }

  /** Takes room with no pod to show for it, or with -1 frees it. */
  take(rooms: Rooms, sign: 1 | -1 = 1): void {
    const book = (way: 1 | -1): void =>
      rooms.forEach((room, nodeInfo) => this.#cache.ledger.reserve(nodeInfo, room, way));
    this.#step(() => book(sign > 0 ? -1 : 1));
    book(sign);
  }

  /** Frees the devices whose users have all gone, as their controller soon will. */
  deallocateOrphans(): void {
    this.flush();
    const undo = this.#claims.vacancies.liftOrphans();
    if (undo) this.#step(undo);
  }

  /** With no reservation, releases the one under this key. Take a new view afterwards, and after a rollback. */
  reserve(key: string, reservation: Reservation | undefined): void {
    const { reservations } = this.#cache;
    const before = reservations.put(key, reservation);
    this.#step(() => reservations.put(key, before));
  }

  demand(demand: Demand): void {
    const { demands } = this.#cache.quotas;
    const before = demands.put(demand.unit.key, demand);
    this.#step(() => demands.put(demand.unit.key, before));
  }

  /** Adds or changes an object, such as a node or a queue. Unlike the other steps, this emits events. */
  put<T>(store: Store<T>, key: string, value: T): void {
    const before = store.items.get(key);
    this.#step(() => store.put(key, before));
    store.put(key, value);
  }

  savepoint(): number {
    return this.#log.length;
  }

  rollback(savepoint = 0): void {
    while (this.#log.length > savepoint) (this.#log.pop() ?? this.#unplace)();
  }

  readonly #unplace = (): void => {
    const { pod } = this.placements.pop()!;
    if (this.#flushed <= this.placements.length) return;
    this.#flushed--;
    this.#cache.ledger.discharge(pod.uid);
    if (hasClaims(pod)) this.#claims.release(pod);
  };

  #step(undo: () => void): void {
    this.flush();
    this.#log.push(undo);
  }
}

export const chargedAs = ({ pod, allotted }: Placement): Pod => allotted ?? pod;

/** Whether the pod's share of a card counts for more than it did before it had a card. */
export const hasGrown = ({ pod, allotted }: Placement): boolean =>
  allotted !== undefined && allotted.shape !== pod.shape;

/** What pods ask for, summed by node. */
export function roomsOf(placements: readonly Placement[]): Map<NodeInfo, Amounts> {
  const rooms = new Map<NodeInfo, Amounts>();
  for (let start = 0, end = 1; start < placements.length; start = end++) {
    const { nodeInfo } = placements[start]!;
    const pod = chargedAs(placements[start]!);
    while (placements[end]?.nodeInfo === nodeInfo && chargedAs(placements[end]!).shape === pod.shape) end++;
    let room = rooms.get(nodeInfo);
    if (!room) rooms.set(nodeInfo, (room = new Map<string, bigint>()));
    addPods(room, pod, BigInt(end - start));
  }
  return rooms;
}
