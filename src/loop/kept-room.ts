import type { Gang } from '../cluster/gang.js';
import type { Reservation } from '../cluster/reservations.js';
import { describeGang } from '../model/group.js';
import { formatQuantity } from '../model/quantity.js';
import type { Pod, Resources, Wait } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { beyond, findSpareRoom, takeFrom } from '../plan/spare-room.js';
import type { Seat, Trial } from '../plan/trial.js';
import { loneUnit } from '../queue/unit-builder.js';
import type { Keeper } from './keeper.js';
import type { Parts } from './parts.js';

type Rooms = Reservation['rooms'];

interface Kept {
  /** A member, which gives the priority, the queue and the profile. */
  readonly member: Pod;
  readonly rooms: Rooms;
  readonly cancelExpiry: () => void;
}

const describe = (amounts: Resources): string =>
  [...amounts].map(([name, amount]) => `${formatQuantity(name, amount)} ${name}`).join(', ');

/** `minResources`: it must fit before a gang's first member binds, and is then kept for the members to come. */
export class KeptRoom implements Keeper {
  readonly #parts: Parts;
  readonly #kept = new Map<Gang, Kept>();
  /** Gangs that were running before this leader, until their group has been read. */
  readonly #inherited = new Set<Gang>();
  /** What was found for the unit last vetted, to be kept if it starts. */
  #found: { readonly unit: Unit; readonly rooms: Map<string, Rooms> } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  vet(unit: Unit, trial: Trial): Wait | undefined {
    this.#found = undefined;
    if (unit.kind !== 'minimum' || unit.needs.every(({ spec }) => spec.minResources.size === 0)) return undefined;
    const { planner, cluster } = this.#parts;
    const seats = trial.seats.slice();
    const promises = unit.needs.flatMap(({ gang, spec, counted }) => {
      const members = seats.flatMap(({ pod }) => (pod.membership!.gang === gang ? pod : []));
      const wanted = beyond(spec.minResources, [...counted, ...members]);
      return wanted.size > 0 && members.length > 0 ? { gang, members, wanted } : [];
    });
    if (promises.length === 0) return undefined;

    trial.undo();
    const standIns = promises.map(({ members: [pod], wanted }) => ({
      ...pod!,
      shape: { ...pod!.shape, requests: wanted },
    }));
    const overCap = cluster.shares.refusal([...seats.map(({ pod }) => pod), ...standIns]);
    for (const { pod, site } of seats) trial.add(pod, site);
    if (overCap) return overCap;

    trial.charge();
    const found = new Map<string, Rooms>();
    let wait: Wait | undefined;
    for (const { gang, members, wanted } of promises) {
      const { rooms, lacking } = findSpareRoom(planner, members, wanted);
      found.set(gang, rooms);
      for (const { site, room } of rooms) cluster.ledger.reserve(site, room, 1);
      if (lacking.size === 0) continue;
      const cause = `gang ${describeGang(gang)}: its minResources need room for ${describe(wanted)} besides its first members`;
      wait ??= {
        reason: 'Unschedulable',
        message: `${cause}, and the nodes that they could use lack ${describe(lacking)}.`,
        cause,
      };
    }
    for (const { site, room } of [...found.values()].flat()) cluster.ledger.reserve(site, room, -1);
    if (!wait) this.#found = { unit, rooms: found };
    return wait;
  }

  started(unit: Unit, seats: readonly Seat[]): void {
    const { gangs } = this.#parts.cluster;
    const found = this.#found?.unit === unit ? this.#found.rooms : undefined;
    this.#found = undefined;
    for (const [id, rooms] of found ?? [])
      this.#keep(gangs.get(id)!, seats.find(({ pod }) => pod.membership!.gang === id)!.pod, rooms);
    if (found || this.#kept.size === 0) return;
    const gang = gangs.of(seats[0]!.pod);
    const kept = gang && this.#kept.get(gang);
    if (kept) this.#keep(gang, kept.member, without(kept.rooms, seats));
  }

  takeOver(): void {
    for (const gang of this.#parts.cluster.gangs.all()) if (gang.live > 0) this.#inherited.add(gang);
  }

  review(): void {
    for (const gang of this.#inherited) if (gang.spec || gang.live === 0) this.#restore(gang);
    for (const gang of this.#kept.keys())
      if (gang.live + gang.count.flying === 0 || !gang.spec?.minResources.size) this.#end(gang);
  }

  #restore(gang: Gang): void {
    const { cluster, planner, clock, backoffs } = this.#parts;
    this.#inherited.delete(gang);
    if (!gang.started || !gang.spec?.minResources.size) return;
    const placed = gang.members('bound', 'running', 'succeeded');
    const members = placed.filter(({ schedulerName }) => cluster.profiles.has(schedulerName));
    const wanted = beyond(gang.spec.minResources, placed);
    const [member] = members;
    if (!member || wanted.size === 0) return;
    const lastUsed = members.reduce((latest, pod) => Math.max(latest, pod.startedAt ?? pod.createdAt), 0);
    const lifeMs = lastUsed + cluster.profileOf(member).keptRoomExpiryMs - clock.now();
    if (lifeMs <= 0) return;
    cluster.reservations.viewAs(loneUnit(cluster, backoffs, member));
    this.#keep(gang, member, findSpareRoom(planner, members, wanted).rooms, lifeMs);
  }

  #keep(gang: Gang, member: Pod, rooms: Rooms, lifeMs = this.#parts.cluster.profileOf(member).keptRoomExpiryMs): void {
    const { cluster, turns } = this.#parts;
    if (rooms.length === 0) return this.#end(gang);
    this.#kept.get(gang)?.cancelExpiry();
    this.#kept.set(gang, { member, rooms, cancelExpiry: turns.later(lifeMs, () => this.#end(gang)) });
    const priority = cluster.priorityOf(member);
    cluster.reservations.set(`kept ${gang.id}`, {
      rooms,
      yieldsTo: (other) => other.priority > priority || other.kind === 'unfinished' || other.names.includes(gang.id),
    });
    const total = new Map<string, bigint>();
    for (const { room } of rooms) for (const [name, amount] of room) total.set(name, (total.get(name) ?? 0n) + amount);
    cluster.shares.keep(gang.id, cluster.shares.queueOf(member), total);
  }

  #end(gang: Gang): void {
    const kept = this.#kept.get(gang);
    if (!kept) return;
    const { reservations, shares } = this.#parts.cluster;
    kept.cancelExpiry();
    this.#kept.delete(gang);
    reservations.delete(`kept ${gang.id}`);
    shares.keep(gang.id, shares.queueOf(kept.member), undefined);
  }
}

/** New members use the room kept on their own node first, and otherwise free as much elsewhere. */
function without(rooms: Rooms, seats: readonly Seat[]): Rooms {
  const left = rooms.map(({ site, room }) => ({ site, room: new Map(room) })).reverse();
  for (const { pod, site } of seats) {
    const order = [...left.filter((kept) => kept.site === site), ...left.filter((kept) => kept.site !== site)];
    for (const [name, amount] of [...pod.shape.requests, ['pods', 1n] as const])
      order.reduce((rest, { room }) => takeFrom(room, name, rest), amount);
  }
  return left.filter(({ room }) => room.size > 0).reverse();
}
