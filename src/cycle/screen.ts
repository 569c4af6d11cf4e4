import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import { Precedence } from '../cache/precedence.js';
import { amountOf } from '../cache/quota/queue.js';
import type { Reservation } from '../cache/reservations.js';
import { hasClaims } from '../model/pod-claims.js';
import type { Pod, Shape } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { mayLetIn } from '../plan/crossing.js';
import { chargedFor } from '../plan/later-members.js';
import { groupAlike } from '../plan/order.js';
import type { Planner } from '../plan/planner.js';
import type { Hint, Screening } from '../queue/hint.js';
import type { Cycle } from './cycle.js';
import { type Gauge, gaugeOf } from './gauge.js';
import { overstayersOf } from './overstays.js';

/** With room on more nodes than this the cluster is not full, and counting it is left to the kernels. */
const FEW_NODES = 64;
const groupsOf = new WeakMap<Unit, readonly (readonly Pod[])[]>();

/**
 * Tells cheaply whether an attempt could do anything for a parked unit, so that freed room costs a full backlog only a
 * few attempts. It may pass a unit in vain, and never fails one that could start. It is good until the cache changes.
 */
export class Screen implements Screening {
  readonly #cache: Cache;
  readonly #planner: Planner;
  readonly #cycle: Cycle;
  /** Nodes that may have opened up: those with freed room, and reserved ones, since rights to those change with shares. */
  readonly #nodes: readonly NodeInfo[];
  readonly #fitting = new Map<Shape, { readonly profile: string; readonly nodes: readonly NodeInfo[] }>();
  /** By resource: the nodes that have any unused, unless they are many, and the most that one of `#nodes` has. */
  readonly #unused = new Map<string, { readonly nodes: readonly NodeInfo[] | undefined; readonly most: number }>();
  /** By shape, and then by profile and view. */
  readonly #seats = new Map<Shape, Map<string, number>>();

  constructor(planner: Planner, cycle: Cycle, freed: ReadonlySet<NodeInfo>) {
    this.#cache = planner.cache;
    this.#planner = planner;
    this.#cycle = cycle;
    this.#nodes = [...new Set([...freed, ...planner.cache.reservations.byNode.keys()])].filter(({ node }) => node);
  }

  passesCohort(first: Unit, { lacks, evicts, events, cohort }: Hint): boolean {
    const { holds, preemption } = this.#cycle;
    const gauge =
      cohort === undefined || this.#cache.reservations.get(first.key) ? undefined : gaugeOf(this.#planner, first);
    if (!gauge || (lacks === 'quota' ? this.#hasQuota(first) : this.#hasRoomBy(gauge, first))) return true;
    // The units of a cohort may differ in their topology.
    if (evicts && preemption.mayHelp(first, lacks === 'room' ? this.#shortfallOf(gauge) : undefined, false))
      return true;
    return events.includes('reservationEnded') && holds.hasVacancyFor(first, lacks === 'quota');
  }

  isCrossed({ pods }: Unit, others: Iterable<Pod>): boolean {
    for (const other of others) {
      // Only its anti-affinity looks at the labels of the unit's pods, which may all differ.
      const byLabels = other.shape.podAffinity.apart.length > 0 || hasClaims(other);
      const isNew = (pod: Pod, at: number): boolean =>
        byLabels || pod.shape !== pods[at - 1]?.shape || pod.namespace !== pods[at - 1]!.namespace;
      if (pods.some((pod, at) => isNew(pod, at) && mayLetIn(this.#cache, other, pod))) return true;
    }
    return false;
  }

  passes(unit: Unit, { lacks, evicts, events }: Hint): boolean {
    const { holds, preemption } = this.#cycle;
    const own = this.#cache.reservations.get(unit.key);
    if (own?.kind === 'nomination' && !preemption.pending(unit)) return true;
    if (own?.kind === 'hold' && overstayersOf(this.#cache, own).length > 0) return true;
    if (lacks === 'quota' ? this.#hasQuota(unit) : this.#mayFit(unit)) return true;
    const gauge = lacks === 'room' ? gaugeOf(this.#planner, unit) : undefined;
    if (evicts && preemption.mayHelp(unit, gauge && this.#shortfallOf(gauge), true)) return true;
    return !own && events.includes('reservationEnded') && holds.mayHave(unit, lacks === 'quota');
  }

  #unusedOf(resource: string): { nodes: readonly NodeInfo[] | undefined; most: number } {
    let known = this.#unused.get(resource);
    if (known) return known;
    const { engine, ledger, nodes } = this.#cache;
    const account = ledger.account(resource);
    const slots = engine.withArena((arena) => {
      const list = arena.bytes(4 * (FEW_NODES + 1));
      const length = engine.kernels.listUnused(
        list,
        FEW_NODES + 1,
        account.total.column.at,
        account.used.column.at,
        engine.count,
      );
      return [...engine.heap.i32.subarray(list >> 2, (list >> 2) + length)];
    });
    const most = this.#nodes.reduce((top, { slot }) => Math.max(top, account.unusedAt(slot)), 0);
    this.#unused.set(
      resource,
      (known = { nodes: slots.length > FEW_NODES ? undefined : slots.map((slot) => nodes.at(slot)), most }),
    );
    return known;
  }

  /** What evictions would have to add to the unused room, if that is easily known. */
  #shortfallOf(gauge: Gauge): Gauge | undefined {
    const { nodes } = this.#unusedOf(gauge.resource);
    const account = this.#cache.ledger.account(gauge.resource);
    const seats = nodes?.reduce((sum, { slot }) => sum + Math.floor(account.unusedAt(slot) / gauge.amount), 0);
    return seats === undefined ? undefined : { ...gauge, count: gauge.count - seats };
  }

  #hasRoomBy(gauge: Gauge, unit: Unit): boolean {
    const { resource, amount, count } = gauge;
    const { nodes, most } = this.#unusedOf(resource);
    if (most < amount || !nodes) return most >= amount;
    if (this.#shortfallOf(gauge)!.count > 0) return false;
    const { ledger, reservations } = this.#cache;
    const account = ledger.account(resource);
    const precedence = new Precedence(this.#cache, unit);
    let missing = count;
    for (const nodeInfo of nodes) {
      let room = account.unusedAt(nodeInfo.slot);
      for (const one of room < amount ? [] : (reservations.byNode.get(nodeInfo) ?? []))
        if (!precedence.mayUse(one)) room -= Number(amountOf(one.rooms.get(nodeInfo), resource));
      if (room >= amount && (missing -= Math.floor(room / amount)) <= 0) return true;
    }
    return false;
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
    if (!groups.some(([pod]) => this.#nodesFor(pod!).some(this.#fitterFor(pod!, precedence)))) return false;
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
    const { cards } = this.#planner.framework;
    if (cards.applies(pod)) this.#cache.reservations.withhold([]);
    const fits = this.#fitterFor(pod);
    const nodes = this.#nodes.filter((nodeInfo) => suits(nodeInfo) && fits(nodeInfo) && cards.fits(pod, nodeInfo));
    this.#fitting.set(pod.shape, { profile: pod.schedulerName, nodes });
    return nodes;
  }

  #fitterFor(pod: Pod, precedence?: Precedence): (nodeInfo: NodeInfo) => boolean {
    const { ledger, reservations } = this.#cache;
    const terms = this.#planner.framework.fitTerms(pod);
    return (nodeInfo) => {
      const reserved = (precedence && reservations.byNode.get(nodeInfo)) ?? [];
      const rooms = [...reserved].flatMap((one) => (precedence!.mayUse(one) ? [] : one.rooms.get(nodeInfo)!));
      return terms.every(({ name, amount }) => {
        const { total, used } = ledger.account(name);
        const unused = total.at(nodeInfo.slot) - used.at(nodeInfo.slot);
        return rooms.reduce((free, room) => free - amountOf(room, name), unused) >= amount;
      });
    };
  }

  /** How many such pods the whole cluster takes. */
  #seatsFor(pod: Pod, withheld: readonly Reservation[]): number {
    const { reservations } = this.#cache;
    const key = [pod.schedulerName, ...withheld.map(({ key }) => key)].join();
    if (!this.#seats.has(pod.shape)) this.#seats.set(pod.shape, new Map());
    const known = this.#seats.get(pod.shape)!;
    if (known.has(key)) return known.get(key)!;
    reservations.withhold(withheld);
    const seats = this.#planner.framework.seatsFor(pod);
    known.set(key, seats);
    return seats;
  }
}
