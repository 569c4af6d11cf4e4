import type { Cache } from '../cache/cache.js';
import { type Gang, PLACED } from '../cache/gang.js';
import type { NodeInfo } from '../cache/nodes.js';
import { addTo, type Amounts } from '../cache/quota/queue.js';
import { sharesOf } from '../cache/quota/shares.js';
import { keyOf, type Reservation, type Rooms } from '../cache/reservations.js';
import type { Placement, Transaction } from '../cache/transaction.js';
import { beyond, describeGang, standInFor } from '../model/group.js';
import { NONE } from '../model/raw.js';
import type { Pod, Resources } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { chargedFor } from '../plan/later-members.js';
import type { Planner, Start } from '../plan/planner.js';
import { findSpareRoom, takeFrom } from '../plan/spare-room.js';
import { loneUnit } from '../queue/unit-builder.js';
import { type Changes, reservationFor } from './decision.js';

/** Keeps the room that a running gang's `minResources` ask for, until its later members use it or it expires. */
export class MinResources {
  readonly #cache: Cache;
  readonly #planner: Planner;
  /** Gangs whose room is to be worked out from their members, once their group has been read. */
  readonly #toRestore = new Set<Gang>();
  /** Gangs whose kept room may no longer be what they need, or where they can use it. */
  readonly #toMove = new Set<Gang>();
  /** Gangs that may have lost their last member, and with it their room. */
  readonly #toCheck = new Set<string>();

  constructor(planner: Planner) {
    const { events, reservations, gangs } = (this.#cache = planner.cache);
    this.#planner = planner;
    events.on('group', (gang) => {
      if (this.#keptFor(gang.id)) this.#toMove.add(gang);
    });
    events.on('pod', (_, before) => {
      const gang = reservations.size > 0 ? before?.membership?.gang : undefined;
      if (gang && this.#keptFor(gang)) this.#toCheck.add(gang);
    });
    events.on('node', (after) => {
      const inDoubt = ({ node }: NodeInfo): boolean => !node || node === after || node.unschedulable;
      for (const { kind, owner, rooms } of reservations.all()) {
        const gang = kind === 'minResources' && [...rooms.keys()].some(inDoubt) ? gangs.get(owner.key) : undefined;
        if (gang) this.#toMove.add(gang);
      }
    });
  }

  get isBehind(): boolean {
    return this.#toRestore.size + this.#toMove.size + this.#toCheck.size > 0;
  }

  /** What is kept once these members start: the room found for later ones, or what was kept less what these use. */
  after(unit: Unit, { placements, spare }: Start): Changes {
    const members = placements.map(({ pod }) => pod);
    const expiresAt = this.#cache.clock.now() + unit.profile.keptRoomExpiryMs;
    if (spare.size > 0) {
      const shares = sharesOf(this.#cache, unit, chargedFor(unit, members));
      return [...spare].map(([gang, rooms]) =>
        this.#keep(
          members.find(({ membership }) => membership!.gang === gang)!,
          rooms,
          { expiresAt, shares },
        ),
      );
    }
    const kept = unit.kind === 'lone' ? undefined : this.#keptFor(members[0]!.membership!.gang);
    return kept
      ? [this.#keep(kept.owner.pods[0]!, without(kept.rooms, placements), { expiresAt, shares: kept.shares })]
      : NONE;
  }

  /** Members use up kept room when they are planned, so those of a commit that fails have to give it back. */
  restore(gang: Gang): void {
    if (this.#keptFor(gang.id)) this.#toCheck.add(gang.id);
    if (gang.spec?.minResources.size) this.#toRestore.add(gang);
  }

  restoreAll(): void {
    for (const gang of this.#cache.gangs.all()) if (gang.live > 0 && !this.#keptFor(gang.id)) this.#toRestore.add(gang);
  }

  /** Apply each change before taking the next. */
  *revise(tx: Transaction): Generator<Changes> {
    for (const id of [...this.#toCheck, ...Array.from(this.#toMove, ({ id }) => id)]) {
      const gang = this.#cache.gangs.get(id);
      if (!gang?.spec?.minResources.size || gang.live + gang.count.assumed === 0)
        yield [[keyOf('minResources', id), undefined]];
    }
    this.#toCheck.clear();
    for (const gang of this.#toRestore) if (gang.spec || gang.live === 0) yield this.#restore(tx, gang);
    for (const gang of this.#toMove) yield this.#move(tx, gang);
    this.#toMove.clear();
  }

  #restore(tx: Transaction, gang: Gang): Changes {
    const { reservations, clock } = this.#cache;
    this.#toRestore.delete(gang);
    const members = gang.started && gang.spec?.minResources.size ? this.#placedOf(gang) : NONE;
    const [member] = members;
    if (!member) return NONE;
    const lastUsed = members.reduce((latest, pod) => Math.max(latest, pod.startedAt ?? pod.createdAt), 0);
    const expiresAt = lastUsed + this.#cache.profileOf(member).keptRoomExpiryMs;
    if (expiresAt <= clock.now()) return NONE;
    tx.view(this.#ownerFor(member));
    let found = this.#find(gang, members);
    if (found.lacking.size > 0) {
      // Retry ignoring nominations and holds: they already allow for this reservation, or take precedence.
      reservations.withhold(
        [...reservations.all()].filter(({ kind, owner }) => kind === 'minResources' && owner.key !== gang.id),
      );
      found = this.#find(gang, members);
    }
    return [this.#keep(member, found.rooms, { expiresAt })];
  }

  /** Room that cannot all be found again stays where it is, since its node may yet come back into use. */
  #move(tx: Transaction, gang: Gang): Changes {
    const kept = this.#keptFor(gang.id);
    if (!kept) return NONE;
    const member = kept.owner.pods[0]!;
    tx.view(kept.owner);
    const { rooms, lacking } = this.#find(gang, [member, ...this.#placedOf(gang)]);
    return lacking.size === 0 ? [this.#keep(member, rooms, { expiresAt: kept.expiresAt!, shares: kept.shares })] : NONE;
  }

  #find(gang: Gang, first: readonly Pod[]): { rooms: Rooms; lacking: Resources } {
    const wanted = beyond(gang.spec!.minResources, gang.members(...PLACED));
    return wanted.size === 0
      ? { rooms: new Map(), lacking: wanted }
      : findSpareRoom(this.#planner, { spec: gang.spec!, first, wanted });
  }

  #keep(member: Pod, rooms: Rooms, rest: Partial<Reservation>): Changes[number] {
    const owner = this.#ownerFor(member);
    const key = keyOf('minResources', owner.key);
    if (rooms.size === 0) return [key, undefined];
    const total: Amounts = new Map();
    for (const room of rooms.values()) addTo(total, room);
    // With no `pods` among the amounts, the stand-in must not count as one.
    const standIn = standInFor(member, total.set('pods', total.get('pods') ?? 0n));
    return [key, reservationFor(this.#cache, owner, [standIn], { kind: 'minResources', key, rooms, ...rest })];
  }

  /** The gang as a unit, with the queue and the priority of this member. */
  #ownerFor(member: Pod): Unit {
    const { gang } = member.membership!;
    return { ...loneUnit(this.#cache, member), key: gang, names: [gang], kind: 'minimum', label: describeGang(gang) };
  }

  #keptFor(gang: string): Reservation | undefined {
    return this.#cache.reservations.get(keyOf('minResources', gang));
  }

  #placedOf(gang: Gang): Pod[] {
    return gang.members(...PLACED).filter(({ schedulerName }) => this.#cache.profiles.has(schedulerName));
  }
}

/** New members use the room kept on their own node first, and otherwise free as much elsewhere. */
function without(rooms: Rooms, placements: readonly Placement[]): Rooms {
  const left = new Map(Array.from(rooms, ([nodeInfo, room]) => [nodeInfo, new Map(room)]));
  const elsewhere = [...left.values()].reverse();
  for (const { pod, nodeInfo } of placements) {
    const order = left.has(nodeInfo) ? [left.get(nodeInfo)!, ...elsewhere] : elsewhere;
    for (const [name, amount] of [...pod.shape.requests, ['pods', 1n] as const])
      order.reduce((rest, room) => takeFrom(room, name, rest), amount);
  }
  return new Map([...left].filter(([, room]) => room.size > 0));
}
