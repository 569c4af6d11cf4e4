import type { Site } from '../cluster/sites.js';
import { isCritical } from '../model/budget.js';
import type { Pod, Resources } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { deviceSitesOf } from '../plan/claims/claim-planner.js';
import { roomsOf } from '../plan/preemption/preemptor.js';
import type { Seat } from '../plan/trial.js';
import type { Parts } from './parts.js';

interface Nomination {
  unit: Unit;
  readonly seats: readonly Seat[];
  readonly rooms: ReadonlyMap<Site, Resources>;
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
  readonly #flying = new Map<string, Nomination>();
  readonly #bySite = new Map<Site, Set<Nomination>>();
  readonly #byAwaited = new Map<string, Set<Nomination>>();

  constructor(parts: Parts) {
    this.#parts = parts;
    const { pods, ledger, sites, onNodeChange, signals } = parts.cluster;
    pods.onChange.push((after, before) => {
      if (this.#held.size === 0) return;
      const { uid } = (after ?? before)!;
      if (after?.nodeName && !before?.nodeName) this.#disturb(sites.named(after.nodeName));
      if (ledger.resident(uid)) return;
      for (const { awaited, unit } of this.#byAwaited.get(uid) ?? [])
        if (awaited.delete(uid) && awaited.size === 0) signals.raise(unit.key);
      this.#byAwaited.delete(uid);
    });
    onNodeChange.push((after, before) => {
      if (after) return this.#disturb(sites.named(after.name));
      for (const site of this.#bySite.keys()) if (site.name === before!.name) this.#disturb(site);
    });
  }

  /** The nominated seats that are still of use, with the unit's own versions of its pods. */
  seatsOf(unit: Unit): readonly Seat[] | undefined {
    const nomination = this.#held.get(unit.key);
    if (!nomination) return undefined;
    const siteOf = new Map(nomination.seats.map(({ pod, site }) => [pod.uid, site]));
    return unit.members.flatMap((pod) => {
      const site = siteOf.get(pod.uid);
      return site?.node ? { pod, site } : [];
    });
  }

  /** Whether nothing remains to be done for the unit but to wait for pods that are leaving. */
  isPending(unit: Unit): boolean {
    const { pods } = this.#parts.cluster;
    const nomination = this.#held.get(unit.key);
    if (nomination?.unit !== unit || !nomination.sound || nomination.awaited.size === 0) return false;
    for (const uid of nomination.awaited) {
      const pod = pods.get(uid);
      if (!pod || pods.standingOf(pod) !== 'leaving') return false;
    }
    return true;
  }

  /** Whether the watch shows every pod that a unit waits for as terminating. */
  isConfirmed(key: string): boolean {
    const { pods } = this.#parts.cluster;
    return [...this.#held.get(key)!.awaited].every((uid) => pods.get(uid)?.terminating);
  }

  /** With no `awaited`, the seats are only what the pods say, and the unit's next turn checks them. */
  hold(unit: Unit, seats: readonly Seat[], awaited?: readonly string[]): void {
    const before = this.#held.get(unit.key);
    const same =
      before?.unit.priority === unit.priority &&
      before.unit.queue === unit.queue &&
      before.seats.length === seats.length &&
      seats.every(({ pod, site }, at) => isSameSeat(before.seats[at]!, pod, site));
    // Setting a reservation again would wake everything that waits for its nodes, this unit included.
    const nomination = same ? before : this.#replace(unit, seats, before);
    this.#index(this.#byAwaited, nomination.awaited, nomination, false);
    Object.assign(nomination, { unit, awaited: new Set(awaited), sound: awaited !== undefined });
    this.#index(this.#byAwaited, nomination.awaited, nomination, true);
  }

  release(key: string): void {
    const nomination = this.#held.get(key) ?? this.#flying.get(key);
    if (!nomination) return;
    this.#flying.delete(key);
    this.#letGo(nomination);
    this.#withdraw(nomination.seats);
  }

  started(unit: Unit, seats: readonly Seat[]): void {
    if (this.#held.size === 0) return;
    const nomination = this.#held.get(unit.key);
    if (nomination) {
      this.#letGo(nomination);
      this.#flying.set(unit.key, nomination);
    }
    for (const { site } of seats) this.#outrank(site, unit);
  }

  /** Forgets those that have bound, and holds the room again for those whose commit came to nothing. */
  review(): void {
    const { cluster, line } = this.#parts;
    for (const [key, { seats, retries }] of this.#flying) {
      const pods = seats.flatMap(({ pod }) => cluster.pods.get(pod.uid) ?? []);
      if (pods.some((pod) => cluster.pods.standingOf(pod) === 'flying')) continue;
      this.#flying.delete(key);
      const unit = line.get(key);
      const waiting = seats.filter(({ pod, site }) => site.node && cluster.pods.isWaiting(pod.uid));
      if (unit && waiting.length > 0 && retries > 0) this.#replace(unit, waiting).retries = retries - 1;
      else this.#withdraw(seats);
    }
  }

  /** Has the units nominated for a node plan again. */
  #disturb(site: Site | undefined, affects: (unit: Unit) => boolean = () => true): void {
    for (const nomination of (site && this.#bySite.get(site)) ?? []) {
      if (!affects(nomination.unit)) continue;
      nomination.sound = false;
      this.#parts.cluster.signals.raise(nomination.unit.key);
    }
  }

  #outrank(site: Site, by: Unit): void {
    this.#disturb(site, (unit) => by.kind === 'unfinished' || outranks(by, unit));
  }

  #replace(unit: Unit, seats: readonly Seat[], before?: Nomination): Nomination {
    const { cluster, reporter } = this.#parts;
    const { key } = unit;
    const pods = seats.map(({ pod }) => pod);
    const uids = new Set(pods.map(({ uid }) => uid));
    if (before) this.#letGo(before);
    this.#withdraw(before?.seats.filter(({ pod }) => !uids.has(pod.uid)) ?? []);
    const rooms = roomsOf(seats);
    for (const site of rooms.keys()) this.#outrank(site, unit);

    const retries = before?.retries ?? COMMIT_RETRIES;
    const nomination = { unit, seats, rooms, awaited: new Set<string>(), sound: false, retries };
    this.#held.set(key, nomination);
    this.#index(this.#bySite, rooms.keys(), nomination, true);
    cluster.reservations.set(`nominated ${key}`, {
      rooms: Array.from(rooms, ([site, room]) => ({ site, room })),
      deviceSites: deviceSitesOf(seats),
      yieldsTo: (other) => other.key === key || other.kind === 'unfinished' || outranks(other, unit),
    });
    const ranks = (pod: Pod): boolean =>
      outranks({ priority: cluster.priorityOf(pod), queue: cluster.shares.queueOf(pod) }, unit);
    const isOwn = ({ uid, membership }: Pod): boolean =>
      uids.has(uid) || (unit.needs.length > 0 && membership !== undefined && unit.names.includes(membership.gang));
    cluster.shares.promise(key, pods, (others) => isOwn(others[0]!) || others.every(ranks));
    for (const { pod, site } of seats) reporter.nominate(pod, site.name);
    return nomination;
  }

  #letGo(nomination: Nomination): void {
    const { reservations, shares } = this.#parts.cluster;
    const { key } = nomination.unit;
    this.#held.delete(key);
    this.#index(this.#bySite, nomination.rooms.keys(), nomination, false);
    this.#index(this.#byAwaited, nomination.awaited, nomination, false);
    reservations.delete(`nominated ${key}`);
    shares.promise(key, []);
  }

  #withdraw(seats: readonly Seat[]): void {
    const { cluster, reporter } = this.#parts;
    for (const { pod } of seats)
      if (cluster.pods.isWaiting(pod.uid)) reporter.nominate(cluster.pods.get(pod.uid)!, undefined);
  }

  #index<K>(index: Map<K, Set<Nomination>>, keys: Iterable<K>, nomination: Nomination, present: boolean): void {
    for (const key of keys) {
      if (present) index.set(key, (index.get(key) ?? new Set<Nomination>()).add(nomination));
      else if (index.get(key)?.delete(nomination) && index.get(key)!.size === 0) index.delete(key);
    }
  }
}

const isSameSeat = (seat: Seat, pod: Pod, site: Site): boolean =>
  seat.site === site && seat.pod.uid === pod.uid && seat.pod.shape === pod.shape;

/** Priority counts within a queue only, so a borrower's replacements cannot win reclaimed room back. */
const outranks = (a: Pick<Unit, 'priority' | 'queue'>, b: Unit): boolean =>
  a.priority > b.priority && (a.queue === b.queue || isCritical(a.priority));
