import type { Pdbs } from '../../cache/pdbs.js';
import type { Gang } from '../../cache/gang.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Budget } from '../../model/budget.js';
import type { Pod } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import type { Planner } from '../planner.js';
import type { Placement, Transaction } from '../../cache/transaction.js';
import { add, copiesIn, type Sizes } from './sizes.js';
import type { VictimIndex } from './victim-index.js';
import type { VictimGroup, Losses, Victim, Victims } from './victims.js';

/** What stays the same throughout the search for one unit's victims. */
export interface SearchContext {
  readonly planner: Planner;
  readonly victimIndex: VictimIndex;
  readonly budgets: Pdbs;
  /** With stand-ins for its later members. */
  readonly unit: Unit;
  /** The members, alike ones together, in the order in which they are placed. */
  readonly groups: readonly (readonly Pod[])[];
  readonly sizes: Sizes;
  readonly victims: Victims;
  /** Whether other pods can turn a member away by more than the room that they take. */
  readonly constrained: boolean;
  /** For each node that was looked at closely, what it lacks even with every victim gone. */
  readonly examined: Map<NodeInfo, readonly string[]>;
}

/** Evictions and placements that are being tried. They reach the ledger only if a rule or a queue needs to see them. */
export class Scenario implements Losses {
  readonly context: SearchContext;
  readonly placements: Placement[] = [];
  /** Each victim group, with those of its pods that no earlier one took. */
  readonly taken = new Map<VictimGroup, readonly Victim[]>();
  readonly gone = new Set<Victim>();
  readonly lostBy = new Map<Gang, number>();
  /** Moves with every eviction and placement. */
  version = 0;
  readonly #drawn = new Map<Budget, number>();
  readonly #rooms = new Map<NodeInfo, number[]>();
  readonly #evictions: Transaction;
  readonly #tx: Transaction;
  readonly #onLedger: boolean;

  constructor(context: SearchContext, onLedger = false) {
    this.context = context;
    this.#evictions = context.planner.begin();
    this.#tx = context.planner.begin();
    this.#onLedger = onLedger || context.constrained || context.planner.cache.quotas.usage.counting;
  }

  room(nodeInfo: NodeInfo): number[] {
    let room = this.#rooms.get(nodeInfo);
    if (!room) this.#rooms.set(nodeInfo, (room = this.context.sizes.freeOn(nodeInfo)));
    return room;
  }

  fits(pod: Pod, nodeInfo: NodeInfo): boolean {
    const { sizes, constrained, planner } = this.context;
    return (
      copiesIn(this.room(nodeInfo), sizes.of(pod)) > 0 && (!constrained || planner.framework.allows(pod, nodeInfo))
    );
  }

  place(pod: Pod, nodeInfo: NodeInfo): void {
    add(this.room(nodeInfo), this.context.sizes.of(pod), -1);
    this.placements.push({ pod, nodeInfo });
    this.version++;
    if (!this.context.constrained) return;
    this.#tx.place(pod, nodeInfo);
    this.#tx.flush();
  }

  /** Takes a pod off its node for a moment, or with -1 puts it back. */
  lift(victim: Victim, sign: 1 | -1, onLedger = this.context.constrained): void {
    add(this.room(victim.nodeInfo), victim.size, sign);
    if (!onLedger) return;
    if (sign > 0) this.#evictions.remove(victim.pod);
    else this.#evictions.restore(victim.pod.uid);
  }

  take(group: VictimGroup): void {
    if (this.taken.has(group)) return;
    const victims = group.victims.filter((victim) => !this.gone.has(victim));
    if (victims.length > 0) this.taken.set(group, victims);
    for (const victim of victims) this.#evict(victim, 1);
  }

  spare(group: VictimGroup): void {
    for (const victim of this.taken.get(group)!) this.#evict(victim, -1);
    this.taken.delete(group);
  }

  /** How many of a group's pods no budget allows, after those evicted so far and those in `drawn`, which it adds to. */
  breaksOf(group: VictimGroup, drawn: Map<Budget, number>): number {
    let breaks = 0;
    for (const victim of group.budgeted ? group.victims : []) {
      if (this.gone.has(victim)) continue;
      let broken = false;
      for (const budget of victim.budgets) {
        const count = (drawn.get(budget) ?? this.#drawn.get(budget) ?? 0) + 1;
        drawn.set(budget, count);
        broken ||= count > this.context.budgets.allowed(budget);
      }
      if (broken) breaks++;
    }
    return breaks;
  }

  get breaks(): number {
    const { budgets } = this.context;
    return [...this.#drawn].reduce(
      (sum, [one, count]) => sum + Math.max(0, count - Math.max(0, budgets.allowed(one))),
      0,
    );
  }

  /** Takes the placements off the ledger, and remembers them. */
  unplace(): void {
    this.#tx.rollback();
  }

  /** Leaves the ledger as it was found. */
  close(): void {
    this.unplace();
    this.#evictions.rollback();
  }

  #evict(victim: Victim, sign: 1 | -1): void {
    this.lift(victim, sign, this.#onLedger);
    if (sign > 0) this.gone.add(victim);
    else this.gone.delete(victim);
    if (victim.gang && !victim.fading) this.lostBy.set(victim.gang, (this.lostBy.get(victim.gang) ?? 0) + sign);
    for (const budget of victim.budgets) this.#drawn.set(budget, (this.#drawn.get(budget) ?? 0) + sign);
    this.version++;
  }
}
