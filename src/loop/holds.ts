import type { Reservation } from '../cluster/reservations.js';
import type { Site } from '../cluster/sites.js';
import { isLive } from '../model/pod.js';
import type { Pod, Wait } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { canEnd, planHold } from '../plan/hold.js';
import type { Seat } from '../plan/trial.js';
import { compareUnits } from '../queue/ready.js';
import type { Keeper, Word } from './keeper.js';
import type { Parts } from './parts.js';

interface Hold extends Reservation {
  readonly unit: Unit;
  readonly endsAt: number;
  /** Changes when something that will not end moves on to its nodes. */
  footing: number;
  readonly nodes: ReadonlySet<string>;
  readonly cancelExpiry: () => void;
}

/** Holds leave room idle, so only the first gang of each queue and priority has one, and only this many in all. */
const MAX_HOLDS = 8;

/** Keeps room for gangs that smaller work would otherwise starve. */
export class Holds implements Keeper {
  readonly #parts: Parts;
  readonly #holds = new Map<string, Hold>();
  /** Gangs whose hold ran to its maximum age, and until when they must do without. */
  readonly #resting = new Map<string, number>();
  /** Units that would not fit however many pods ended, with the `#lasting` under which that was found. */
  readonly #hopeless = new WeakMap<Unit, number>();
  /** Moves when lasting room may have grown. */
  #lasting = 0;
  #ending = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    const { ledger, pods, onNodeChange, signals } = parts.cluster;
    ledger.listeners.push({ charged: ({ pod }, sign) => void (this.#ending += canEnd(pod) ? sign : 0) });
    onNodeChange.push(() => this.#lasting++);
    pods.onChange.push((after, before) => {
      if (after?.nodeName && !before?.nodeName && !canEnd(after)) this.#unsettle(after.nodeName);
      if (!before || before.canEnd || !isLive(before) || (after && isLive(after))) return;
      this.#lasting++;
      signals.raise('lasting room');
    });
  }

  async stuck(unit: Unit, wait: Wait, provided: boolean): Promise<Word | undefined> {
    if (provided) return void this.#end(unit.key);
    const word = unit.needs.length > 0 ? await this.#hold(unit) : undefined;
    const holder = this.#holds.size > 0 ? this.#inTheWayOf(unit) : undefined;
    if (!holder) return word;
    const note = ` Room is held for gang ${holder.label}, which is ahead in line.`;
    return { ...word, wait: { ...wait, message: wait.message + note, cause: (wait.cause ?? wait.message) + note } };
  }

  started({ key }: Unit): void {
    this.dropped(key);
  }

  dropped(key: string): void {
    this.#resting.delete(key);
    this.#end(key);
  }

  /** What the holds keep that no pod is using: cores for cpu, whole units for the rest. */
  idle(): Map<string, number> {
    const held = new Map<Site, Map<string, bigint>>();
    for (const { site, room } of [...this.#holds.values()].flatMap(({ rooms }) => rooms)) {
      const sums = held.get(site) ?? new Map<string, bigint>();
      for (const [name, amount] of room) sums.set(name, (sums.get(name) ?? 0n) + amount);
      held.set(site, sums);
    }
    const idle = new Map<string, number>();
    for (const [site, sums] of held) {
      for (const [name, amount] of sums) {
        const unused = Math.max(0, Math.min(Number(amount), Number(this.#unused(site, name))));
        idle.set(name, (idle.get(name) ?? 0) + (name === 'cpu' ? unused / 1000 : unused));
      }
    }
    return idle;
  }

  async #hold(unit: Unit): Promise<Word | undefined> {
    const { cluster, planner, clock, turns } = this.#parts;
    const { key, profile } = unit;
    const before = this.#holds.get(key);
    if (before?.unit === unit && before.footing === footingOf(before.rooms)) return undefined;
    const restsUntil = this.#resting.get(key) ?? 0;
    if (restsUntil > clock.now()) return { wake: { topics: [], at: restsUntil } };
    const displaced = before ? undefined : this.#rivalOf(unit);
    if (displaced && compareUnits(displaced, unit) < 0) return { wake: { topics: ['holds'] } };

    const mayHelp = this.#ending > 0 && profile.holdMaxAgeMs > 0 && this.#hopeless.get(unit) !== this.#lasting;
    const seats = mayHelp ? await planHold(planner, unit) : undefined;
    if (!seats) {
      this.#end(key);
      if (mayHelp) this.#hopeless.set(unit, this.#lasting);
      return { wake: { topics: ['holds', 'lasting room'] } };
    }
    if (displaced) this.#end(displaced.key);
    before?.cancelExpiry();
    const endsAt = before?.endsAt ?? clock.now() + profile.holdMaxAgeMs;
    const cancelExpiry = turns.later(endsAt - clock.now(), () => {
      this.#resting.set(key, clock.now() + profile.holdMaxAgeMs);
      this.#end(key);
      cluster.signals.raise(key);
    });
    const rooms = roomsOf(seats);
    const agedAt =
      unit.members.reduce((oldest, { createdAt }) => Math.min(oldest, createdAt), Infinity) + profile.holdAfterMs;
    const yieldsTo = (other: Unit): boolean => {
      if (other.key === key || other.kind === 'unfinished' || other.priority > unit.priority) return true;
      return other.priority === unit.priority && (clock.now() < agedAt || compareUnits(other, unit) < 0);
    };
    const nodes = new Set(seats.map(({ site }) => site.name));
    const hold = { unit, rooms, nodes, yieldsTo, endsAt, footing: footingOf(rooms), cancelExpiry };
    this.#holds.set(key, hold);
    cluster.reservations.set(`hold ${key}`, hold);
    return undefined;
  }

  /** A pod that will not end has moved on to a node, so a hold there may now be in vain. */
  #unsettle(node: string): void {
    for (const [key, hold] of this.#holds) {
      if (!hold.nodes.has(node)) continue;
      hold.footing = -1;
      this.#parts.cluster.signals.raise(key);
    }
  }

  /** The holder whose place the unit would have to take, if there is none free. */
  #rivalOf({ queue, priority }: Unit): Unit | undefined {
    const holders = Array.from(this.#holds.values(), ({ unit }) => unit);
    const peer = holders.find((holder) => holder.queue === queue && holder.priority === priority);
    return peer ?? (holders.length < MAX_HOLDS ? undefined : holders.sort(compareUnits).at(-1));
  }

  #inTheWayOf(unit: Unit): Unit | undefined {
    const [{ shape }] = unit.members as [Pod];
    const hasRoom = ({ site }: { site: Site }): boolean =>
      [...shape.requests].every(([name, amount]) => this.#unused(site, name) >= amount);
    const wants = ({ room }: Reservation['rooms'][number]): boolean =>
      [...room.keys()].some((name) => shape.requests.has(name));
    for (const hold of this.#holds.values())
      if (!hold.yieldsTo(unit) && hold.rooms.some((held) => wants(held) && hasRoom(held))) return hold.unit;
    return undefined;
  }

  #unused({ slot, node }: Site, resource: string): bigint {
    const { total, used } = this.#parts.cluster.ledger.account(resource);
    return node ? total.at(slot) - used.at(slot) : 0n;
  }

  #end(key: string): void {
    const hold = this.#holds.get(key);
    if (!hold) return;
    const { reservations, signals } = this.#parts.cluster;
    hold.cancelExpiry();
    this.#holds.delete(key);
    this.#lasting++;
    reservations.delete(`hold ${key}`);
    signals.raise('holds');
  }
}

const roomsOf = (seats: readonly Seat[]): Reservation['rooms'] =>
  seats.map(({ pod, site }) => ({ site, room: new Map(pod.shape.requests).set('pods', 1n) }));

function footingOf(rooms: Reservation['rooms']): number {
  return rooms.reduce(
    (sum, { site }) => sum + site.version + site.residents.filter(({ pod }) => !canEnd(pod)).length,
    0,
  );
}
