import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import { Precedence } from '../cache/precedence.js';
import type { Reservation } from '../cache/reservations.js';
import { type Placement, roomsOf } from '../cache/transaction.js';
import { NO_PODS, reservationFor } from '../cycle/decision.js';
import type { Unit } from '../model/unit.js';
import type { SchedulingQueue } from '../queue/scheduling-queue.js';
import type { Effects } from './effects.js';

/** How many commits of a nominated unit may fail before its room is let go. */
const COMMIT_RETRIES = 2;

/** Writes `nominatedNodeName`, and has a nominated unit plan again when its nodes change. */
export class Nominations {
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #queue: SchedulingQueue;
  /** Those whose commit is under way, by key. Their pods are charged, so they reserve nothing unless it fails. */
  readonly #binding = new Map<string, readonly Placement[]>();
  readonly #failures = new Map<string, number>();

  constructor(effects: Effects, cache: Cache, queue: SchedulingQueue) {
    this.#effects = effects;
    this.#cache = cache;
    this.#queue = queue;
    const { events, reservations, ledger } = cache;
    events.on('reservation', (after, before) => this.#changed(after, before));
    events.on('assignedPod', (pod, nodeInfo) => {
      if (reservations.byNode.get(nodeInfo) && !pod.terminating && ledger.podInfo(pod.uid)) this.#disturb(nodeInfo);
    });
    events.on('node', (after, before) => {
      const { name } = (after ?? before)!;
      for (const nodeInfo of [...reservations.byNode.keys()]) if (nodeInfo.name === name) this.#disturb(nodeInfo);
    });
  }

  started({ key }: Unit): void {
    const nomination = this.#cache.reservations.get(key, 'nomination');
    if (nomination) this.#binding.set(key, nomination.placements);
  }

  /** Forgets those that have bound, and reserves the room again for those whose commit came to nothing. */
  review(): void {
    const cache = this.#cache;
    const { pods, reservations } = cache;
    for (const [key, nominated] of this.#binding) {
      if (nominated.some(({ pod }) => pods.get(pod.uid) && pods.stateOf(pods.get(pod.uid)!) === 'assumed')) continue;
      this.#binding.delete(key);
      const unit = this.#queue.get(key);
      const failures = (this.#failures.get(key) ?? 0) + 1;
      const placements = nominated.filter(({ pod, nodeInfo }) => nodeInfo.node && pods.isWaiting(pod.uid));
      if (unit && placements.length > 0 && failures <= COMMIT_RETRIES) {
        this.#failures.set(key, failures);
        const members = placements.map(({ pod }) => pod);
        reservations.commit(
          key,
          reservationFor(cache, unit, members, { kind: 'nomination', rooms: roomsOf(placements), placements }),
        );
      } else this.#withdraw(key, nominated);
    }
  }

  #changed(after: Reservation | undefined, before: Reservation | undefined): void {
    const { reporter } = this.#effects;
    const placements = after?.kind === 'nomination' ? after.placements : [];
    if (before?.kind === 'nomination' && !this.#binding.has(before.key)) {
      const kept = new Set(placements.map(({ pod }) => pod.uid));
      this.#withdraw(
        kept.size === 0 ? before.key : undefined,
        before.placements.filter(({ pod }) => !kept.has(pod.uid)),
      );
    }
    if (after?.kind !== 'nomination') return;
    for (const { pod, nodeInfo } of placements) reporter.nominate(pod, nodeInfo.name);
    const precedence = new Precedence(this.#cache, after.owner, after.shares);
    for (const nodeInfo of after.rooms.keys())
      if (!before?.rooms.has(nodeInfo)) this.#disturb(nodeInfo, (other) => other !== after && precedence.mayUse(other));
  }

  #withdraw(key: string | undefined, placements: readonly Placement[]): void {
    const { pods } = this.#cache;
    if (key) this.#failures.delete(key);
    for (const { pod } of placements)
      if (pods.isWaiting(pod.uid)) this.#effects.reporter.nominate(pods.get(pod.uid)!, undefined);
  }

  /** Marks the nominations on a node as unverified, and has their units tried again. */
  #disturb(nodeInfo: NodeInfo, affects: (nomination: Reservation) => boolean = () => true): void {
    const { reservations } = this.#cache;
    for (const nomination of [...(reservations.byNode.get(nodeInfo) ?? [])]) {
      const { key, kind, waitsFor } = nomination;
      if (kind !== 'nomination' || this.#binding.has(key) || !affects(nomination)) continue;
      if (waitsFor.size > 0) reservations.put(key, { ...nomination, waitsFor: NO_PODS });
      this.#queue.activate(key);
    }
  }
}
