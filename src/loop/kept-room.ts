import type { Gang } from '../cache/gang.js';
import type { Reservation } from '../cache/reservations.js';
import type { GangSpec } from '../model/gang.js';
import { describeGang } from '../model/group.js';
import { formatQuantity } from '../model/quantity.js';
import type { Pod, Resources, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { beyond, findSpareRoom, takeFrom } from '../plan/spare-room.js';
import type { Placement, Trial } from '../plan/trial.js';
import { loneUnit } from '../queue/unit-builder.js';
import type { Keeper } from './keeper.js';
import type { Parts } from './parts.js';

type Rooms = Reservation['rooms'];

interface Kept {
  /** A member, which gives the priority, the queue and the profile. */
  readonly member: Pod;
  readonly rooms: Rooms;
  readonly endsAt: number;
  readonly cancelExpiry: () => void;
}

const PLACED = ['assumed', 'bound', 'running', 'succeeded'] as const;

const describe = (amounts: Resources): string =>
  [...amounts].map(([name, amount]) => `${formatQuantity(name, amount)} ${name}`).join(', ');

/** `minResources`: it must fit before a gang's first member binds, and is then kept for the members to come. */
export class KeptRoom implements Keeper {
  readonly #parts: Parts;
  readonly #kept = new Map<Gang, Kept>();
  /** Gangs whose room is to be worked out from their members, once their group has been read. */
  readonly #toRestore = new Set<Gang>();
  /** Gangs whose kept room may no longer be what they need, or where they can use it. */
  readonly #unsettled = new Set<Gang>();
  /** What was found for the unit last vetted, to be kept if it starts. */
  #found: { readonly unit: Unit; readonly rooms: Map<string, Rooms> } | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    const { cache } = parts;
    cache.events.on('group', (gang) => void (this.#kept.has(gang) && this.#unsettled.add(gang)));
    cache.events.on('node', (after) => {
      const inDoubt = ({ nodeInfo: { node } }: Rooms[number]): boolean => !node || node === after || node.unschedulable;
      for (const [gang, { rooms }] of this.#kept) if (rooms.some(inDoubt)) this.#unsettled.add(gang);
    });
  }

  vet(unit: Unit, trial: Trial): Status | undefined {
    this.#found = undefined;
    if (unit.kind !== 'minimum' || unit.needs.every(({ spec }) => spec.minResources.size === 0)) return undefined;
    const { planner, cache } = this.#parts;
    const placements = trial.placements.slice();
    const promises = unit.needs.flatMap(({ gang, spec, counted }) => {
      const members = placements.flatMap(({ pod }) => (pod.membership!.gang === gang ? pod : []));
      const wanted = beyond(spec.minResources, [...counted, ...members]);
      return wanted.size > 0 && members.length > 0 ? { gang, spec, members, wanted } : [];
    });
    if (promises.length === 0) return undefined;

    trial.undo();
    const standIns = promises.map(({ members: [pod], wanted }) => ({
      ...pod!,
      shape: { ...pod!.shape, requests: wanted },
    }));
    const overCap = cache.quotas.refusal([...placements.map(({ pod }) => pod), ...standIns]);
    for (const { pod, nodeInfo } of placements) trial.add(pod, nodeInfo);
    if (overCap) return overCap;

    trial.charge();
    const found = new Map<string, Rooms>();
    let wait: Status | undefined;
    for (const { gang, spec, members, wanted } of promises) {
      const { rooms, lacking } = findSpareRoom(planner, successorsOf(spec, members), wanted);
      found.set(gang, rooms);
      for (const { nodeInfo, room } of rooms) cache.ledger.reserve(nodeInfo, room, 1);
      if (lacking.size === 0) continue;
      const cause = `gang ${describeGang(gang)}: its minResources need room for ${describe(wanted)} besides its first members`;
      wait ??= {
        reason: 'Unschedulable',
        message: `${cause}, and the nodes that they could use lack ${describe(lacking)}.`,
        cause,
      };
    }
    for (const { nodeInfo, room } of [...found.values()].flat()) cache.ledger.reserve(nodeInfo, room, -1);
    if (!wait) this.#found = { unit, rooms: found };
    return wait;
  }

  started(unit: Unit, placements: readonly Placement[]): void {
    const { gangs } = this.#parts.cache;
    const found = this.#found?.unit === unit ? this.#found.rooms : undefined;
    this.#found = undefined;
    for (const [id, rooms] of found ?? [])
      this.#keep(gangs.get(id)!, placements.find(({ pod }) => pod.membership!.gang === id)!.pod, rooms);
    if (found || this.#kept.size === 0) return;
    const gang = gangs.of(placements[0]!.pod);
    const kept = gang && this.#kept.get(gang);
    if (kept) this.#keep(gang, kept.member, without(kept.rooms, placements));
  }

  /** Members use up kept room when they are planned, so those that were not bound give it back. */
  failed({ pods }: Unit): void {
    const gang = this.#parts.cache.gangs.of(pods[0]!);
    if (gang?.spec?.minResources.size) this.#toRestore.add(gang);
  }

  takeOver(): void {
    for (const gang of this.#parts.cache.gangs.all()) if (gang.live > 0) this.#toRestore.add(gang);
  }

  review(): void {
    for (const gang of this.#toRestore) if (gang.spec || gang.live === 0) this.#restore(gang);
    for (const gang of this.#kept.keys())
      if (gang.live + gang.count.assumed === 0 || !gang.spec?.minResources.size) this.#end(gang);
    for (const gang of this.#unsettled) this.#move(gang);
    this.#unsettled.clear();
  }

  #restore(gang: Gang): void {
    const { cache, clock } = this.#parts;
    this.#toRestore.delete(gang);
    if (!gang.started || !gang.spec?.minResources.size) return;
    const placed = gang.members(...PLACED);
    const members = this.#own(placed);
    const [member] = members;
    if (!member) return;
    const lastUsed = members.reduce((latest, pod) => Math.max(latest, pod.startedAt ?? pod.createdAt), 0);
    const lifeMs = lastUsed + cache.profileOf(member).keptRoomExpiryMs - clock.now();
    if (lifeMs <= 0) return;
    let found = this.#findAgain(gang, member, placed);
    if (found.lacking.size > 0) {
      // Nominations and holds may have caught the idle room, but they were planned around this one, or outrank it.
      const others = [...this.#kept].flatMap(([other, { rooms }]) =>
        other === gang ? [] : rooms.filter(({ nodeInfo }) => nodeInfo.node),
      );
      cache.reservations.viewAs(undefined);
      for (const { nodeInfo, room } of others) cache.ledger.reserve(nodeInfo, room, 1);
      found = this.#find(gang, member, placed);
      for (const { nodeInfo, room } of others) cache.ledger.reserve(nodeInfo, room, -1);
    }
    this.#keep(gang, member, found.rooms, lifeMs);
  }

  /** Room that cannot all be found again stays where it is, since its node may yet come back into use. */
  #move(gang: Gang): void {
    const kept = this.#kept.get(gang);
    if (!kept) return;
    const { rooms, lacking } = this.#findAgain(gang, kept.member, gang.members(...PLACED));
    if (lacking.size === 0) this.#keep(gang, kept.member, rooms, kept.endsAt - this.#parts.clock.now());
  }

  #own(pods: readonly Pod[]): Pod[] {
    return pods.filter(({ schedulerName }) => this.#parts.cache.profiles.has(schedulerName));
  }

  #findAgain(gang: Gang, member: Pod, placed: readonly Pod[]): { rooms: Rooms; lacking: Resources } {
    const { cache, backoffs } = this.#parts;
    cache.reservations.viewAs(loneUnit(cache, backoffs, member));
    return this.#find(gang, member, placed);
  }

  #find(gang: Gang, member: Pod, placed: readonly Pod[]): { rooms: Rooms; lacking: Resources } {
    const wanted = beyond(gang.spec!.minResources, placed);
    if (wanted.size === 0) return { rooms: [], lacking: wanted };
    return findSpareRoom(this.#parts.planner, successorsOf(gang.spec!, [member, ...this.#own(placed)]), wanted);
  }

  #keep(gang: Gang, member: Pod, rooms: Rooms, lifeMs = this.#parts.cache.profileOf(member).keptRoomExpiryMs): void {
    const { cache, clock, loop } = this.#parts;
    if (rooms.length === 0) return this.#end(gang);
    this.#kept.get(gang)?.cancelExpiry();
    const cancelExpiry = loop.later(lifeMs, () => this.#end(gang));
    this.#kept.set(gang, { member, rooms, endsAt: clock.now() + lifeMs, cancelExpiry });
    const priority = cache.priorityOf(member);
    cache.reservations.set(`kept ${gang.id}`, {
      rooms,
      yieldsTo: (other) => other.priority > priority || other.kind === 'unfinished' || other.names.includes(gang.id),
    });
    const total = new Map<string, bigint>();
    for (const { room } of rooms) for (const [name, amount] of room) total.set(name, (total.get(name) ?? 0n) + amount);
    cache.quotas.keep(gang.id, cache.quotas.queueOf(member), total);
  }

  #end(gang: Gang): void {
    const kept = this.#kept.get(gang);
    if (!kept) return;
    const { reservations, quotas } = this.#parts.cache;
    kept.cancelExpiry();
    this.#kept.delete(gang);
    reservations.delete(`kept ${gang.id}`);
    quotas.keep(gang.id, quotas.queueOf(kept.member), undefined);
  }
}

/** Pods that may run wherever the members to come may. */
function successorsOf({ laterMembers }: GangSpec, members: readonly Pod[]): readonly Pod[] {
  if (laterMembers.length === 0) return members;
  const first = members[0]!;
  return laterMembers.map((constraints) => ({ ...first, shape: { ...first.shape, ...constraints } }));
}

/** New members use the room kept on their own node first, and otherwise free as much elsewhere. */
function without(rooms: Rooms, placements: readonly Placement[]): Rooms {
  const left = rooms.map(({ nodeInfo, room }) => ({ nodeInfo, room: new Map(room) })).reverse();
  for (const { pod, nodeInfo } of placements) {
    const order = [
      ...left.filter((kept) => kept.nodeInfo === nodeInfo),
      ...left.filter((kept) => kept.nodeInfo !== nodeInfo),
    ];
    for (const [name, amount] of [...pod.shape.requests, ['pods', 1n] as const])
      order.reduce((rest, { room }) => takeFrom(room, name, rest), amount);
  }
  return left.filter(({ room }) => room.size > 0).reverse();
}
