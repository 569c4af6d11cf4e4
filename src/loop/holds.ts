import { describeQueue, waitForQueue } from '../cache/quota/queue-tree.js';
import type { Reservation } from '../cache/reservations.js';
import type { NodeInfo } from '../cache/nodes.js';
import { isLive } from '../model/pod.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { deviceNodesOf } from '../plan/claims/claim-planner.js';
import { canEnd, planHold } from '../plan/hold.js';
import type { Placement } from '../plan/trial.js';
import { compareUnits } from '../queue/active-queue.js';
import type { Keeper, Word } from './keeper.js';
import type { Parts } from './parts.js';

interface Hold extends Reservation {
  readonly unit: Unit;
  readonly endsAt: number;
  /** While its queue holds it up, it keeps quota and no nodes. */
  readonly capped: boolean;
  /** Changes when something that will not end moves on to its nodes. */
  footing: number;
  /** The `#layout` under which it was planned. */
  readonly layout: number;
  readonly nodes: ReadonlySet<NodeInfo>;
  readonly cancelExpiry: () => void;
}

/** Holds leave room idle, so only the first gang of each queue and priority has one, and only this many in all. */
const MAX_HOLDS = 8;
/** A capped gang is not otherwise woken when the nodes that it counts on change. */
const WATCH_NODES: Word = { wake: { topics: ['nodes'] } };

/** Keeps room, on nodes and under caps, for gangs that smaller work would otherwise starve. */
export class Holds implements Keeper {
  readonly #parts: Parts;
  readonly #holds = new Map<string, Hold>();
  /** Gangs whose hold ran to its maximum age, and until when they must do without. */
  readonly #resting = new Map<string, number>();
  /** Units that would not fit however many pods ended, with the `#lasting` under which that was found. */
  readonly #hopeless = new WeakMap<Unit, number>();
  /** Moves when lasting room may have grown. */
  #lasting = 0;
  /** Moves when any node changes, or a pod that will not end comes or goes. */
  #layout = 0;
  #ending = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    const { cache } = parts;
    const { ledger, signals } = cache;
    ledger.listeners.push({ charged: ({ pod }, sign) => void (this.#ending += canEnd(pod) ? sign : 0) });
    cache.events.on('node', () => {
      this.#lasting++;
      this.#layout++;
    });
    cache.events.on('pod', (after, before) => {
      if (after?.nodeName && !before?.nodeName) {
        if (canEnd(after)) signals.raise('ending pods');
        else this.#unsettle(after.nodeName);
      }
      if (!before || before.canEnd || !isLive(before) || (after && isLive(after))) return;
      this.#lasting++;
      this.#layout++;
      signals.raise('lasting room');
    });
  }

  async stuck(unit: Unit, wait: Status, provided: boolean): Promise<Word | undefined> {
    if (provided) return void this.#end(unit.key);
    const word = unit.needs.length > 0 ? await this.#hold(unit, false) : undefined;
    const holder = this.#holds.size > 0 ? this.#inTheWayOf(unit) : undefined;
    if (!holder) return word;
    const note = ` Room is held for gang ${holder.label}, which is ahead in line.`;
    return { ...word, wait: { ...wait, message: wait.message + note, cause: (wait.cause ?? wait.message) + note } };
  }

  async capped(unit: Unit): Promise<Word | undefined> {
    if (unit.needs.length > 0 && !this.#parts.cache.quotas.problem(unit.members)) return this.#hold(unit, true);
    return void this.dropped(unit.key);
  }

  /** Keeps a unit from the quota that a holder in its own queue needs. */
  vet(unit: Unit): Status | undefined {
    const { quotas } = this.#parts.cache;
    for (const hold of this.#holds.values()) {
      if (hold.unit.queue !== unit.queue || hold.yieldsTo(unit)) continue;
      const taken = quotas
        .excess(hold.unit.members)
        .find(({ resource }) => resource === 'pods' || unit.members.some(({ shape }) => shape.requests.has(resource)));
      if (!taken) continue;
      const owner = taken.queue.parent
        ? `that ${describeQueue(taken.queue.spec)} has left`
        : 'not guaranteed to a queue';
      return waitForQueue(`the ${taken.resource} ${owner} is held for gang ${hold.unit.label}, which is ahead in line`);
    }
    return undefined;
  }

  started({ key }: Unit): void {
    this.dropped(key);
  }

  dropped(key: string): void {
    this.#resting.delete(key);
    this.#end(key);
  }

  /** The room and quota that the holds keep and no pod is using: cores for cpu, whole units for the rest. */
  idle(): Map<string, number> {
    const held = new Map<NodeInfo, Map<string, bigint>>();
    for (const { nodeInfo, room } of [...this.#holds.values()].flatMap(({ rooms }) => rooms)) {
      const sums = held.get(nodeInfo) ?? new Map<string, bigint>();
      for (const [name, amount] of room) sums.set(name, (sums.get(name) ?? 0n) + amount);
      held.set(nodeInfo, sums);
    }
    const idle = new Map<string, number>();
    const count = (name: string, amount: number): void =>
      void idle.set(name, (idle.get(name) ?? 0) + Math.max(0, amount) / (name === 'cpu' ? 1000 : 1));
    for (const [nodeInfo, sums] of held) {
      for (const [name, amount] of sums) count(name, Math.min(Number(amount), Number(this.#unused(nodeInfo, name))));
    }
    for (const { unit, capped } of this.#holds.values()) {
      const [limit] = capped ? this.#parts.cache.quotas.excess(unit.members) : [];
      if (limit) count(limit.resource, Number(limit.wanted - limit.short));
    }
    return idle;
  }

  async #hold(unit: Unit, capped: boolean): Promise<Word | undefined> {
    const { cache, planner, clock, loop } = this.#parts;
    const { key, profile } = unit;
    const before = this.#holds.get(key);
    const { quotas } = cache;
    const stands = before?.unit === unit && before.capped === capped && this.#isSound(before);
    if (stands && (!capped || quotas.mayEverPass(unit.members))) return capped ? WATCH_NODES : undefined;
    const restsUntil = this.#resting.get(key) ?? 0;
    if (restsUntil > clock.now()) return { wake: { topics: [], at: restsUntil } };
    const displaced = before ? undefined : this.#rivalOf(unit);
    if (displaced && compareUnits(displaced, unit) < 0) return { wake: { topics: ['holds'] } };

    // Both only ever go up, so their sum moves when either does.
    const lasting = (): number => this.#lasting + cache.devices.supplyVersion;
    const mayHelp =
      this.#ending > 0 &&
      profile.holdMaxAgeMs > 0 &&
      this.#hopeless.get(unit) !== lasting() &&
      quotas.mayEverPass(unit.members);
    const placements = mayHelp ? await planHold(planner, unit) : undefined;
    if (!placements) {
      this.#end(key);
      if (mayHelp) this.#hopeless.set(unit, lasting());
      return { wake: { topics: capped && this.#ending === 0 ? ['ending pods'] : ['holds', 'lasting room'] } };
    }
    if (displaced) this.#end(displaced.key);
    before?.cancelExpiry();
    const endsAt = before?.endsAt ?? clock.now() + profile.holdMaxAgeMs;
    const cancelExpiry = loop.later(endsAt - clock.now(), () => {
      this.#resting.set(key, clock.now() + profile.holdMaxAgeMs);
      this.#end(key);
      cache.signals.raise(key);
    });
    const rooms = capped ? [] : roomsOf(placements);
    const agedAt =
      unit.members.reduce((oldest, { createdAt }) => Math.min(oldest, createdAt), Infinity) + profile.holdAfterMs;
    const yieldsTo = (other: Unit): boolean => {
      if (other.key === key || other.kind === 'unfinished' || other.priority > unit.priority) return true;
      if (other.queue !== unit.queue && quotas.isBelowDeserved(other.queue) && !quotas.isBelowDeserved(unit.queue))
        return true;
      return other.priority === unit.priority && (clock.now() < agedAt || compareUnits(other, unit) < 0);
    };
    const nodes = new Set(placements.map(({ nodeInfo }) => nodeInfo));
    const deviceNodes = capped ? [] : deviceNodesOf(placements);
    const layout = this.#layout;
    const hold = {
      unit,
      capped,
      rooms,
      deviceNodes,
      nodes,
      yieldsTo,
      endsAt,
      footing: footingOf(nodes),
      layout,
      cancelExpiry,
    };
    this.#holds.set(key, hold);
    cache.reservations.set(`hold ${key}`, hold);
    return capped ? WATCH_NODES : undefined;
  }

  /** Spread and pod affinity also depend on nodes that are not held. */
  #isSound({ unit, footing, nodes, layout }: Hold): boolean {
    if (footing !== footingOf(nodes)) return false;
    return layout === this.#layout || !unit.members.some((pod) => this.#parts.planner.framework.isConstrained(pod));
  }

  /** A pod that will not end has moved on to a node, so a hold there, or on quota, may now be in vain. */
  #unsettle(node: string): void {
    this.#layout++;
    for (const [key, hold] of this.#holds) {
      const touched = hold.nodes.has(this.#parts.cache.nodes.named(node)!);
      if (touched) hold.footing = -1;
      if (touched || hold.capped) this.#parts.cache.signals.raise(key);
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
    const hasRoom = ({ nodeInfo }: { nodeInfo: NodeInfo }): boolean =>
      [...shape.requests].every(([name, amount]) => this.#unused(nodeInfo, name) >= amount);
    const wants = ({ room }: Reservation['rooms'][number]): boolean =>
      [...room.keys()].some((name) => shape.requests.has(name));
    for (const hold of this.#holds.values())
      if (!hold.yieldsTo(unit) && hold.rooms.some((held) => wants(held) && hasRoom(held))) return hold.unit;
    return undefined;
  }

  #unused({ slot, node }: NodeInfo, resource: string): bigint {
    const { total, used } = this.#parts.cache.ledger.account(resource);
    return node ? total.at(slot) - used.at(slot) : 0n;
  }

  #end(key: string): void {
    const hold = this.#holds.get(key);
    if (!hold) return;
    const { reservations, quotas, signals } = this.#parts.cache;
    hold.cancelExpiry();
    this.#holds.delete(key);
    this.#lasting++;
    reservations.delete(`hold ${key}`);
    signals.raise('holds');
    if (quotas.usage.counting) signals.raise('queues');
  }
}

const roomsOf = (placements: readonly Placement[]): Reservation['rooms'] =>
  placements.map(({ pod, nodeInfo }) => ({ nodeInfo, room: new Map(pod.shape.requests).set('pods', 1n) }));

function footingOf(nodes: ReadonlySet<NodeInfo>): number {
  return [...nodes].reduce(
    (sum, nodeInfo) => sum + nodeInfo.version + nodeInfo.podInfos.filter(({ pod }) => !canEnd(pod)).length,
    0,
  );
}
