import type { Cluster } from '../cluster/cluster.js';
import type { Site } from '../cluster/sites.js';
import { chooseMinimum } from '../model/minimum.js';
import type { Pod, Wait } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { hasClaims } from './claims/claim-planner.js';
import { type Fit, Fitter } from './fit.js';
import { Greedy } from './greedy.js';
import { Judge } from './judge.js';
import { mixesOf } from './mixes.js';
import { groupAlike, smallestFirst } from './order.js';
import { describeShortfall } from './shortfall.js';
import { Topology } from './topology/topology.js';
import { type Seat, Trial } from './trial.js';

export type Decision =
  | { readonly result: 'start'; readonly seats: readonly Seat[] }
  /** `no-room` is a matter of nodes, `over-cap` of a queue, `vetoed` of an adviser and `refused` of anything else. */
  | { readonly result: 'no-room' | 'over-cap' | 'vetoed' | 'refused'; readonly wait: Wait };

/** Has a say in a plan, on behalf of room that is kept or promised. */
export interface Adviser {
  /** Seats to try before any others, such as the nodes on which the unit was nominated. */
  propose?(unit: Unit): readonly Seat[] | undefined;
  /** Why the unit must wait although its members fit. The trial holds their seats, and is undone afterwards. */
  vet?(unit: Unit, trial: Trial): Wait | undefined;
}

/** How many pods, in all, are tried in further mixes of a gang's members. */
const MIXED_PODS_MAX = 1024;

/** A unit in, a plan or a reason out. It does no I/O, and leaves the ledger as it found it. */
export class Planner {
  readonly cluster: Cluster;
  readonly judge: Judge;
  readonly greedy: Greedy;
  readonly fitter: Fitter;
  readonly topology: Topology;
  readonly advisers: Adviser[] = [];

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.judge = new Judge(cluster);
    this.greedy = new Greedy(cluster, this.judge);
    this.fitter = new Fitter(cluster, this.judge, this.greedy);
    this.topology = new Topology(cluster, this.judge, this.fitter);
  }

  trial(): Trial {
    return new Trial(this.cluster.ledger, this.judge.claims);
  }

  /** Starts a round. The batch is a guess at the units to come: a wrong one costs time, and changes no plan. */
  prepare(batch: readonly Unit[], hurry = true): Promise<void> {
    this.judge.packing.settle();
    return this.greedy.rankings.prepare(
      batch.map(({ members }) => members),
      hurry,
    );
  }

  async plan(unit: Unit): Promise<Decision> {
    if (unit.blocked) return { result: 'refused', wait: unit.blocked };
    this.cluster.reservations.viewAs(unit);
    const first = await this.#try(unit, unit.members);
    if (typeof first !== 'string' && first.result === 'start') return first;

    let cutShort = first === 'cut-short';
    for (const members of this.#otherChoices(unit)) {
      const other = members === 'cut-short' ? members : await this.#try(unit, members);
      if (typeof other !== 'string' && other.result === 'start') return other;
      cutShort ||= other === 'cut-short';
    }
    return typeof first === 'string' ? { result: 'no-room', wait: describeShortfall(this, unit, cutShort) } : first;
  }

  /** A node for a member in mid-commit: its own if that still takes it. Its claims may tie it to that one. */
  async placeAgain(pod: Pod, unit: Unit): Promise<Site | undefined> {
    const { ledger, reservations } = this.cluster;
    const site = ledger.discharge(pod.uid)!;
    const trial = this.trial();
    reservations.viewAs(undefined);
    let found = this.judge.allows(pod, site) ? site : undefined;
    if (!found && !hasClaims(pod)) {
      reservations.viewAs(unit);
      if ((await this.topology.fit(trial, [pod])) === 'fits') found = trial.seats[0]!.site;
    }
    trial.undo();
    ledger.charge(pod, site);
    return found;
  }

  async #try(unit: Unit, members: readonly Pod[]): Promise<Decision | Exclude<Fit, 'fits'>> {
    const refusal = this.#refusal(members);
    if (refusal) return { result: 'refused', wait: refusal };
    const overCap = this.cluster.shares.refusal(members);
    if (overCap) return { result: 'over-cap', wait: overCap };

    const trial = this.trial();
    const fit =
      members === unit.members && this.#seatAsProposed(unit, trial) ? 'fits' : await this.topology.fit(trial, members);
    if (fit !== 'fits') return fit;
    const seats = trial.seats.slice();
    let wait: Wait | undefined;
    for (const adviser of this.advisers) wait ??= adviser.vet?.(unit, trial);
    trial.undo();
    return wait ? { result: 'vetoed', wait } : { result: 'start', seats };
  }

  #refusal(members: readonly Pod[]): Wait | undefined {
    for (const pod of members) {
      const wait = this.judge.refusal(pod);
      if (wait)
        return members.length === 1
          ? wait
          : { ...wait, message: `member ${pod.namespace}/${pod.name}: ${wait.message}`, cause: undefined };
    }
    return this.topology.refusal(members);
  }

  #seatAsProposed(unit: Unit, trial: Trial): boolean {
    return this.advisers.some((adviser) => {
      const seats = adviser.propose?.(unit);
      return seats !== undefined && this.topology.allows(seats) && this.fitter.seatAt(trial, seats);
    });
  }

  /** When a gang has members to spare and they differ, others than the first may fit: the smallest, or any that do. */
  *#otherChoices({ kind, needs, members, pods }: Unit): Generator<readonly Pod[] | 'cut-short'> {
    // An unfinished commit must bind the members that its records name, or they would go on reading as evidence.
    if (pods.length === members.length || kind === 'unfinished') return;
    const usable = pods.filter((pod) => !this.judge.refusal(pod));
    const groups = smallestFirst(groupAlike(usable));
    if (groups.length === 1 && usable.length === pods.length && !usable.some(hasClaims)) return;

    const choose = (preferred: readonly Pod[]): Pod[] | undefined => {
      const choices = needs.map(({ gang, spec, counted }) =>
        chooseMinimum(
          spec,
          counted,
          preferred.filter((pod) => pod.membership!.gang === gang),
        ),
      );
      const chosen = choices.every((choice) => 'chosen' in choice) ? choices.flatMap((choice) => choice.chosen) : [];
      // Members that already count may meet every minimum, and an empty plan would start again and again.
      return chosen.length > 0 ? chosen : undefined;
    };
    const smallest = choose(groups.flat());
    if (!smallest) return;
    yield smallest;

    const trial = this.trial();
    this.greedy.place(trial, groups.flat(), 0);
    const fitting = choose(trial.seats.map(({ pod }) => pod));
    trial.undo();
    if (fitting) yield fitting;

    let budget = MIXED_PODS_MAX;
    if (smallest.length > budget) return yield 'cut-short';
    for (const mix of mixesOf(this.judge.claims.split(groups), smallest.length)) {
      if ((budget -= mix.length) < 0) return yield 'cut-short';
      const chosen = choose(mix);
      if (chosen) yield chosen;
    }
  }
}
