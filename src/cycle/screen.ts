import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import { Precedence } from '../cache/precedence.js';
import { amountOf } from '../cache/quota/queue.js';
import type { Reservation } from '../cache/reservations.js';
import type { Pod, Shape } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { chargedFor } from '../plan/later-members.js';
import { groupAlike } from '../plan/order.js';
import type { Planner } from '../plan/planner.js';
import type { Hint } from '../queue/hint.js';
import type { Cycle } from './cycle.js';

const groupsOf = new WeakMap<Unit, readonly (readonly Pod[])[]>();

/**
 * Tells cheaply whether an attempt could do anything for a parked unit, so that freed room costs a full backlog only a
 * few attempts. It may pass a unit in vain, and never fails one that could start. It is good until the cache changes.
 */
export class Screen {
  readonly #cache: Cache;
  readonly #planner: Planner;
  readonly #cycle: Cycle;
  /** Nodes that may have opened up: those with freed room, and reserved ones, since rights to those change with shares. */
  readonly #nodes: readonly NodeInfo[];
  readonly #fitting = new Map<Shape, { readonly profile: string; readonly nodes: readonly NodeInfo[] }>();
  /** By shape, and then by profile and view. */
  readonly #seats = new Map<Shape, Map<string, number>>();

  constructor(planner: Planner, cycle: Cycle, freed: ReadonlySet<NodeInfo>) {
    this.#cache = planner.cache;
    this.#planner = planner;
    this.#cycle = cycle;
    this.#nodes = [...new Set([...freed, ...planner.cache.reservations.byNode.keys()])].filter(({ node }) => node);
  }

  passes(unit: Unit, { lacks, evicts, events }: Hint): boolean {
    const { holds, preemption } = this.#cycle;
    const own = this.#cache.reservations.get(unit.key);
    if (own?.kind === 'nomination' && !preemption.pending(unit)) return true;
    if (lacks === 'quota' ? this.#hasQuota(unit) : this.#mayFit(unit)) return true;
    if (evicts && preemption.hasGrounds(unit)) return true;
    return !own && events.includes('reservationEnded') && holds.mayHave(unit, lacks === 'quota');
  }

  #hasQuota(unit: Unit): boolean {
    const { reservations, quotas } = this.#cache;
    reservations.withhold(new Precedence(this.#cache, unit).withheld());
    if (!quotas.refusal(chargedFor(unit), unit.kind === 'admission')) return true;
    // Other members than the chosen ones may ask for less.
    return unit.pods.length > unit.members.length && groupAlike(unit.pods).length > 1;
  }

  #mayFit(unit: Unit): boolean {
    // Room for later members may come in any pieces.
    if (
      unit.kind === 'minimum' &&
      unit.needs.some(({ spec }) => spec.minResources.size > 0) &&
      chargedFor(unit) !== unit.members
    )
      return true;
    let groups = groupsOf.get(unit);
    if (!groups) groupsOf.set(unit, (groups = groupAlike(unit.pods)));
    if (groups.every(([pod]) => this.#nodesFor(pod!).length === 0)) return false;

    const precedence = new Precedence(this.#cache, unit);
    if (!groups.some(([pod]) => this.#nodesFor(pod!).some((nodeInfo) => this.#fits(pod!, nodeInfo, precedence))))
      return false;
    const needed = unit.pods.length === unit.members.length || groups.length === 1 ? unit.members.length : 1;
    if (needed === 1) return true;
    const withheld = precedence.withheld();
    return (
      groups.reduce((sum, group) => sum + Math.min(group.length, this.#seatsFor(group[0]!, withheld)), 0) >= needed
    );
  }

  /** Those of the nodes that would take the pod if nothing were reserved. */
  #nodesFor(pod: Pod): readonly NodeInfo[] {
    const known = this.#fitting.get(pod.shape);
    if (known?.profile === pod.schedulerName) return known.nodes;
    const suits = this.#planner.framework.suits(pod);
    const nodes = this.#nodes.filter((nodeInfo) => suits(nodeInfo) && this.#fits(pod, nodeInfo));
    this.#fitting.set(pod.shape, { profile: pod.schedulerName, nodes });
    return nodes;
  }

  #fits(pod: Pod, nodeInfo: NodeInfo, precedence?: Precedence): boolean {
    const { ledger, reservations } = this.#cache;
    const reserved = (precedence && reservations.byNode.get(nodeInfo)) ?? [];
    const rooms = [...reserved].flatMap((one) => (precedence!.mayUse(one) ? [] : one.rooms.get(nodeInfo)!));
    return this.#planner.framework.fitTerms(pod).every(({ name, amount }) => {
      const { total, used } = ledger.account(name);
      return (
        rooms.reduce((free, room) => free - amountOf(room, name), total.at(nodeInfo.slot) - used.at(nodeInfo.slot)) >=
        amount
      );
    });
  }

  /** How many such pods the whole cluster takes. */
  #seatsFor(pod: Pod, withheld: readonly Reservation[]): number {
    const { engine, reservations } = this.#cache;
    const { framework } = this.#planner;
    const key = [pod.schedulerName, ...withheld.map(({ key }) => key)].join();
    if (!this.#seats.has(pod.shape)) this.#seats.set(pod.shape, new Map());
    const known = this.#seats.get(pod.shape)!;
    if (known.has(key)) return known.get(key)!;
    reservations.withhold(withheld);
    const seats = engine.withArena((arena) => {
      const [sum, oneDomain] = [arena.table(1), arena.table(engine.count)];
      const request = framework.job(arena, pod, framework.codes(arena, pod, [], 0), framework.fitTerms(pod));
      engine.kernels.roomByDomain(sum, oneDomain, request, engine.count, 2 ** 20);
      return engine.heap.i32[sum >> 2]!;
    });
    known.set(key, seats);
    return seats;
  }
}
