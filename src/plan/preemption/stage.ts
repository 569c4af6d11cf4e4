import type { Budgets } from '../../cluster/budgets.js';
import type { Gang } from '../../cluster/gang.js';
import type { Site } from '../../cluster/sites.js';
import type { Budget } from '../../model/budget.js';
import type { Pod } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import type { Planner } from '../planner.js';
import type { Seat, Trial } from '../trial.js';
import { add, seatsIn, type Sizes } from './sizes.js';
import type { Survey } from './survey.js';
import type { Bundle, Losses, Victim, Victims } from './victims.js';

/** What stays the same throughout the search for one unit's victims. */
export interface Scene {
  readonly planner: Planner;
  readonly survey: Survey;
  readonly budgets: Budgets;
  readonly unit: Unit;
  /** The members, alike ones together, in the order in which they are seated. */
  readonly groups: readonly (readonly Pod[])[];
  readonly sizes: Sizes;
  readonly victims: Victims;
  /** Whether other pods can turn a member away by more than the room that they take. */
  readonly constrained: boolean;
  /** For each node that was looked at closely, what it lacks even with every victim gone. */
  readonly examined: Map<Site, readonly string[]>;
}

/** Evictions and seats that are being tried. They reach the ledger only if a rule or a queue needs to see them. */
export class Stage implements Losses {
  readonly scene: Scene;
  readonly seats: Seat[] = [];
  /** Each bundle, with those of its pods that no earlier one took. */
  readonly taken = new Map<Bundle, readonly Victim[]>();
  readonly gone = new Set<Victim>();
  readonly lostBy = new Map<Gang, number>();
  /** Moves with every eviction and seat. */
  version = 0;
  readonly #drawn = new Map<Budget, number>();
  readonly #rooms = new Map<Site, number[]>();
  readonly #trial: Trial;
  readonly #onLedger: boolean;

  constructor(scene: Scene, onLedger = false) {
    this.scene = scene;
    this.#trial = scene.planner.trial();
    this.#onLedger = onLedger || scene.constrained || scene.planner.cluster.shares.usage.counting;
  }

  room(site: Site): number[] {
    let room = this.#rooms.get(site);
    if (!room) this.#rooms.set(site, (room = this.scene.sizes.freeOn(site)));
    return room;
  }

  fits(pod: Pod, site: Site): boolean {
    const { sizes, constrained, planner } = this.scene;
    return seatsIn(this.room(site), sizes.of(pod)) > 0 && (!constrained || planner.judge.allows(pod, site));
  }

  seat(pod: Pod, site: Site): void {
    add(this.room(site), this.scene.sizes.of(pod), -1);
    this.seats.push({ pod, site });
    this.version++;
    if (!this.scene.constrained) return;
    this.#trial.add(pod, site);
    this.#trial.charge();
  }

  /** Takes a pod off its node for a moment, or with -1 puts it back. */
  lift(victim: Victim, sign: 1 | -1, onLedger = this.scene.constrained): void {
    add(this.room(victim.site), victim.size, sign);
    if (!onLedger) return;
    const { ledger } = this.scene.planner.cluster;
    if (sign > 0) ledger.discharge(victim.pod.uid);
    else ledger.charge(victim.pod, victim.site);
  }

  take(bundle: Bundle): void {
    if (this.taken.has(bundle)) return;
    const victims = bundle.victims.filter((victim) => !this.gone.has(victim));
    if (victims.length > 0) this.taken.set(bundle, victims);
    for (const victim of victims) this.#evict(victim, 1);
  }

  spare(bundle: Bundle): void {
    for (const victim of this.taken.get(bundle)!) this.#evict(victim, -1);
    this.taken.delete(bundle);
  }

  /** How many of a bundle's pods no budget allows, after those evicted so far and those in `drawn`, which it adds to. */
  breaksOf(bundle: Bundle, drawn: Map<Budget, number>): number {
    let breaks = 0;
    for (const victim of bundle.budgeted ? bundle.victims : []) {
      if (this.gone.has(victim)) continue;
      let broken = false;
      for (const budget of victim.budgets) {
        const count = (drawn.get(budget) ?? this.#drawn.get(budget) ?? 0) + 1;
        drawn.set(budget, count);
        broken ||= count > this.scene.budgets.allowed(budget);
      }
      if (broken) breaks++;
    }
    return breaks;
  }

  get breaks(): number {
    const { budgets } = this.scene;
    return [...this.#drawn].reduce(
      (sum, [one, count]) => sum + Math.max(0, count - Math.max(0, budgets.allowed(one))),
      0,
    );
  }

  /** Takes the seats off the ledger, and remembers them. */
  rise(): void {
    this.#trial.undo();
  }

  /** Leaves the ledger as it was found. */
  close(): void {
    this.rise();
    if (this.#onLedger) for (const { pod, site } of this.gone) this.scene.planner.cluster.ledger.charge(pod, site);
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
