import type { NodeInfo } from '../cache/nodes.js';
import { isCritical } from '../model/budget.js';
import type { Pod, Resources } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { deviceNodesOf } from '../plan/claims/claim-planner.js';
import { roomsOf } from '../plan/preemption/preemptor.js';
import type { Placement } from '../plan/trial.js';
import type { Parts } from './parts.js';

interface Nomination {
  unit: Unit;
  readonly placements: readonly Placement[];
  readonly rooms: ReadonlyMap<NodeInfo, Resources>;
  /** UIDs of the pods that it waits to see gone. */
  awaited: Set<string>;
  /** False until a plan has borne it out, and again once other work moves on to its nodes. */
  sound: boolean;
  /** How many more commits may fail before its room is let go. */
  retries: number;
}

const COMMIT_RETRIES = 2;

/** The room and the quota held for units whose victims are leaving, from the eviction until the unit binds. */
export class Nominations {
  readonly #parts: Parts;
  readonly #held = new Map<string, Nomination>();
  /** Those whose commit is under way. Their pods are charged, so they hold nothing unless it fails. */
  readonly #assumed = new Map<string, Nomination>();
  readonly #byNode = new Map<NodeInfo, Set<Nomination>>();
  readonly #byAwaited = new Map<string, Set<Nomination>>();

  constructor(parts: Parts) {
    this.#parts = parts;
    const { cache } = parts;
    const { ledger, nodes, signals } = cache;
    cache.events.on('pod', (after, before) => {
      if (this.#held.size === 0) return;
      const { uid } = (after ?? before)!;
      if (after?.nodeName && !before?.nodeName) this.#disturb(nodes.named(after.nodeName));
      if (ledger.podInfo(uid)) return;
      for (const { awaited, unit } of this.#byAwaited.get(uid) ?? [])
        if (awaited.delete(uid) && awaited.size === 0) signals.raise(unit.key);
      this.#byAwaited.delete(uid);
    });
    cache.events.on('node', (after, before) => {
      if (after) return this.#disturb(nodes.named(after.name));
      for (const nodeInfo of this.#byNode.keys()) if (nodeInfo.name === before!.name) this.#disturb(nodeInfo);
    });
  }

  /** The nominated placements that are still of use, with the unit's own versions of its pods. */
  placementsOf(unit: Unit): readonly Placement[] | undefined {
    const nomination = this.#held.get(unit.key);
    if (!nomination) return undefined;
    const nodeInfoOf = new Map(nomination.placements.map(({ pod, nodeInfo }) => [pod.uid, nodeInfo]));
    return unit.members.flatMap((pod) => {
      const nodeInfo = nodeInfoOf.get(pod.uid);
      return nodeInfo?.node ? { pod, nodeInfo } : [];
    });
  }

  /** Whether nothing remains to be done for the unit but to wait for pods that are leaving. */
  isPending(unit: Unit): boolean {
    const { pods } = this.#parts.cache;
    const nomination = this.#held.get(unit.key);
    if (nomination?.unit !== unit || !nomination.sound || nomination.awaited.size === 0) return false;
    for (const uid of nomination.awaited) {
      const pod = pods.get(uid);
      if (!pod || pods.stateOf(pod) !== 'leaving') return false;
    }
    return true;
  }

  /** Whether the watch shows every pod that a unit waits for as terminating. */
  isConfirmed(key: string): boolean {
    const { pods } = this.#parts.cache;
    return [...this.#held.get(key)!.awaited].every((uid) => pods.get(uid)?.terminating);
  }

  /** With no `awaited`, the placements are only what the pods say, and the unit's next turn checks them. */
  hold(unit: Unit, placements: readonly Placement[], awaited?: readonly string[]): void {
    const before = this.#held.get(unit.key);
    const same =
      before?.unit.priority === unit.priority &&
      before.unit.queue === unit.queue &&
      before.placements.length === placements.length &&
      placements.every(({ pod, nodeInfo }, at) => isSamePlacement(before.placements[at]!, pod, nodeInfo));
    // Setting a reservation again would wake everything that waits for its nodes, this unit included.
    const nomination = same ? before : this.#replace(unit, placements, before);
    this.#index(this.#byAwaited, nomination.awaited, nomination, false);
    Object.assign(nomination, { unit, awaited: new Set(awaited), sound: awaited !== undefined });
    this.#index(this.#byAwaited, nomination.awaited, nomination, true);
  }

  release(key: string): void {
    const nomination = this.#held.get(key) ?? this.#assumed.get(key);
    if (!nomination) return;
    this.#assumed.delete(key);
    this.#letGo(nomination);
    this.#withdraw(nomination.placements);
  }

  started(unit: Unit, placements: readonly Placement[]): void {
    if (this.#held.size === 0) return;
    const nomination = this.#held.get(unit.key);
    if (nomination) {
      this.#letGo(nomination);
      this.#assumed.set(unit.key, nomination);
    }
    for (const { nodeInfo } of placements) this.#outrank(nodeInfo, unit);
  }

  /** Forgets those that have bound, and holds the room again for those whose commit came to nothing. */
  review(): void {
    const { cache, line } = this.#parts;
    for (const [key, { placements, retries }] of this.#assumed) {
      const pods = placements.flatMap(({ pod }) => cache.pods.get(pod.uid) ?? []);
      if (pods.some((pod) => cache.pods.stateOf(pod) === 'assumed')) continue;
      this.#assumed.delete(key);
      const unit = line.get(key);
      const waiting = placements.filter(({ pod, nodeInfo }) => nodeInfo.node && cache.pods.isWaiting(pod.uid));
      if (unit && waiting.length > 0 && retries > 0) this.#replace(unit, waiting).retries = retries - 1;
      else this.#withdraw(placements);
    }
  }

  /** Has the units nominated for a node plan again. */
  #disturb(nodeInfo: NodeInfo | undefined, affects: (unit: Unit) => boolean = () => true): void {
    for (const nomination of (nodeInfo && this.#byNode.get(nodeInfo)) ?? []) {
      if (!affects(nomination.unit)) continue;
      nomination.sound = false;
      this.#parts.cache.signals.raise(nomination.unit.key);
    }
  }

  #outrank(nodeInfo: NodeInfo, by: Unit): void {
    this.#disturb(nodeInfo, (unit) => by.kind === 'unfinished' || outranks(by, unit));
  }

  #replace(unit: Unit, placements: readonly Placement[], before?: Nomination): Nomination {
    const { cache, reporter } = this.#parts;
    const { key } = unit;
    const pods = placements.map(({ pod }) => pod);
    const uids = new Set(pods.map(({ uid }) => uid));
    if (before) this.#letGo(before);
    this.#withdraw(before?.placements.filter(({ pod }) => !uids.has(pod.uid)) ?? []);
    const rooms = roomsOf(placements);
    for (const nodeInfo of rooms.keys()) this.#outrank(nodeInfo, unit);

    const retries = before?.retries ?? COMMIT_RETRIES;
    const nomination = { unit, placements, rooms, awaited: new Set<string>(), sound: false, retries };
    this.#held.set(key, nomination);
    this.#index(this.#byNode, rooms.keys(), nomination, true);
    cache.reservations.set(`nominated ${key}`, {
      rooms: Array.from(rooms, ([nodeInfo, room]) => ({ nodeInfo, room })),
      deviceNodes: deviceNodesOf(placements),
      yieldsTo: (other) => other.key === key || other.kind === 'unfinished' || outranks(other, unit),
    });
    const ranks = (pod: Pod): boolean =>
      outranks({ priority: cache.priorityOf(pod), queue: cache.quotas.queueOf(pod) }, unit);
    const isOwn = ({ uid, membership }: Pod): boolean =>
      uids.has(uid) || (unit.needs.length > 0 && membership !== undefined && unit.names.includes(membership.gang));
    cache.quotas.promise(key, pods, (others) => isOwn(others[0]!) || others.every(ranks));
    for (const { pod, nodeInfo } of placements) reporter.nominate(pod, nodeInfo.name);
    return nomination;
  }

  #letGo(nomination: Nomination): void {
    const { reservations, quotas } = this.#parts.cache;
    const { key } = nomination.unit;
    this.#held.delete(key);
    this.#index(this.#byNode, nomination.rooms.keys(), nomination, false);
    this.#index(this.#byAwaited, nomination.awaited, nomination, false);
    reservations.delete(`nominated ${key}`);
    quotas.promise(key, []);
  }

  #withdraw(placements: readonly Placement[]): void {
    const { cache, reporter } = this.#parts;
    for (const { pod } of placements)
      if (cache.pods.isWaiting(pod.uid)) reporter.nominate(cache.pods.get(pod.uid)!, undefined);
  }

  #index<K>(index: Map<K, Set<Nomination>>, keys: Iterable<K>, nomination: Nomination, present: boolean): void {
    for (const key of keys) {
      if (present) index.set(key, (index.get(key) ?? new Set<Nomination>()).add(nomination));
      else if (index.get(key)?.delete(nomination) && index.get(key)!.size === 0) index.delete(key);
    }
  }
}

const isSamePlacement = (placement: Placement, pod: Pod, nodeInfo: NodeInfo): boolean =>
  placement.nodeInfo === nodeInfo && placement.pod.uid === pod.uid && placement.pod.shape === pod.shape;

/** Priority counts within a queue only, so a borrower's replacements cannot win reclaimed room back. */
const outranks = (a: Pick<Unit, 'priority' | 'queue'>, b: Unit): boolean =>
  a.priority > b.priority && (a.queue === b.queue || isCritical(a.priority));
