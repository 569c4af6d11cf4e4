// Who may use kept room. This is the only place that decides it, for nodes, quota and devices alike.
import { isCritical } from '../model/budget.js';
import { beyond } from '../model/group.js';
import { isCardResource } from '../model/quantity.js';
import { compareUnits, isReplacement, type Unit } from '../model/unit.js';
import type { Cache } from './cache.js';
import { PLACED } from './gang.js';
import { claimOn, type Shares, sharesOf } from './quota/shares.js';
import { keyOf, type Reservation } from './reservations.js';

/** One unit's rights to reservations, as the cache now stands. Do not keep it across a change. */
export class Precedence {
  readonly #cache: Cache;
  readonly #unit: Unit;
  #shares: Shares | undefined;

  constructor(cache: Cache, unit: Unit, shares?: Shares) {
    this.#cache = cache;
    this.#unit = unit;
    this.#shares = shares;
  }

  /** The reservations that the unit may not use. */
  withheld(): Reservation[] {
    const withheld = [];
    for (const reservation of this.#cache.reservations.all()) if (!this.mayUse(reservation)) withheld.push(reservation);
    return withheld;
  }

  /** The table in docs/architecture.md. */
  mayUse(reservation: Reservation): boolean {
    return this.#mayBackfill(reservation) || this.hasRightTo(reservation);
  }

  #mayBackfill({ startsAt = -Infinity }: Reservation): boolean {
    return this.#cache.clock.now() + (this.#unit.runMs ?? Infinity) <= startsAt;
  }

  /** Whether the unit may use the room for as long as it likes. */
  hasRightTo(reservation: Reservation): boolean {
    const unit = this.#unit;
    const { kind, owner, agedAt = 0 } = reservation;
    if (unit.names.includes(owner.key) && (unit.key === owner.key || kind === 'minResources')) return true;
    if (kind === 'admission' && unit.kind !== 'admission') return true;
    if (unit.kind === 'unfinished' || (isCritical(unit.priority) && unit.priority > owner.priority)) return true;
    if (kind === 'hold' && (this.#isAwaitedBy(reservation) || this.#wasGrantedBefore(reservation))) return true;
    if (unit.queue !== owner.queue) {
      const [ours, theirs] = [unit.queue, owner.queue].map((id) => this.#cache.quotas.usage.tree.get(id));
      const within = claimOn((this.#shares ??= sharesOf(this.#cache, unit)), ours, theirs).length > 0;
      if (within !== claimOn(reservation.shares, theirs, ours).length > 0) return within;
    }
    if (unit.priority > owner.priority) return kind !== 'nomination' || unit.queue === owner.queue;
    if (kind !== 'hold' || unit.priority < owner.priority) return false;
    // Groups are admitted in order. One that is let in out of turn would start its pods ahead of the holder's.
    const isYoung = this.#cache.clock.now() < agedAt && !(unit.kind === 'admission' && owner.kind === 'admission');
    return isYoung || this.#ranksAhead(owner);
  }

  /** By age, unless that would let one queue's old backlog keep it above its fair share. */
  #ranksAhead(owner: Unit): boolean {
    const { quotas } = this.#cache;
    const unit = this.#unit;
    const order = unit.queue === owner.queue ? 0 : quotas.compare(unit.queue, owner.queue);
    const [first, second] = order < 0 ? [unit, owner] : [owner, unit];
    return (order !== 0 && quotas.hasHadMore(second.queue, first.queue) ? order : compareUnits(unit, owner)) < 0;
  }

  /** Whether the hold waits for a gang that cannot finish without this unit. */
  #isAwaitedBy({ waitsFor, rooms, owner }: Reservation): boolean {
    const unit = this.#unit;
    const gang = mayBeAwaited(this.#cache, unit) && this.#cache.gangs.of(unit.pods[0]!)!;
    // A hold on quota alone waits for whatever runs under the same limit.
    if (
      !gang ||
      !(rooms.size > 0 ? waitsFor.has(gang.id) : this.#cache.quotas.shareALimit(owner.members, unit.members))
    )
      return false;
    if (isReplacement(unit)) return true;
    const rest = beyond(gang.spec!.minResources, gang.members(...PLACED));
    const { requests } = unit.pods[0]!.shape;
    return (
      rest.size > 0 &&
      [...gang.spec!.minResources.keys()].every(
        (name) => rest.has(name) || isCardResource(name) || !(requests.has(name) || name === 'pods'),
      )
    );
  }

  /** Whether the hold lies over room that the unit was granted. It must not make the unit find that room twice. */
  #wasGrantedBefore(hold: Reservation): boolean {
    const cache = this.#cache;
    const { key, names } = this.#unit;
    const own =
      cache.reservations.get(key, 'nomination') ?? cache.reservations.get(keyOf('minResources', names.at(-1)!));
    if (!own || (own.kind === 'minResources' && new Precedence(cache, hold.owner, hold.shares).mayUse(own)))
      return false;
    if (hold.rooms.size === 0) return cache.quotas.shareALimit(hold.owner.members, own.owner.members);
    return [...own.rooms.keys()].some((nodeInfo) => hold.rooms.has(nodeInfo));
  }
}

/** Whether the unit adds to a running gang that may need it in order to finish. */
export function mayBeAwaited({ gangs }: Cache, unit: Unit): boolean {
  return isReplacement(unit) || (unit.kind === 'surplus' && Boolean(gangs.of(unit.pods[0]!)?.spec?.minResources.size));
}

/** The holds, each before those whose room its owner may use. Shares and priorities can make a ring, which rank breaks. */
export function inOrderOfRight(cache: Cache): Reservation[] {
  const ranked = [...cache.reservations.holds].sort((a, b) => compareUnits(a.owner, b.owner));
  const left = ranked.filter(({ rooms }) => rooms.size > 0);
  const rights = new Map(left.map((hold) => [hold, new Precedence(cache, hold.owner)]));
  const yields = (hold: Reservation, other: Reservation): boolean =>
    !rights.get(hold)!.hasRightTo(other) && rights.get(other)!.hasRightTo(hold);
  const order = ranked.filter(({ rooms }) => rooms.size === 0);
  while (left.length > 0) {
    const at = left.findIndex((hold) => !left.some((other) => yields(hold, other)));
    order.push(...left.splice(Math.max(0, at), 1));
  }
  return order;
}
