import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import { chooseMinimum } from '../model/minimum.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { hasClaims } from './claims/claim-planner.js';
import { type Fit, Fitter } from './fit.js';
import { Greedy } from './greedy.js';
import { Framework } from './framework.js';
import { mixesOf } from './mixes.js';
import { groupAlike, smallestFirst } from './order.js';
import { describeShortfall } from './shortfall.js';
import { Topology } from './topology/topology.js';
import { type Placement, Trial } from './trial.js';

export type Decision =
  | { readonly result: 'start'; readonly placements: readonly Placement[] }
  /** `no-room` is a matter of nodes, `over-cap` of a queue, `vetoed` of an adviser and `refused` of anything else. */
  | { readonly result: 'no-room' | 'over-cap' | 'vetoed' | 'refused'; readonly wait: Status };

/** Has a say in a plan, on behalf of room that is kept or promised. */
export interface Adviser {
  /** Placements to try before any others, such as the nodes on which the unit was nominated. */
  propose?(unit: Unit): readonly Placement[] | undefined;
  /** Why the unit must wait although its members fit. The trial holds their placements, and is undone afterwards. */
  vet?(unit: Unit, trial: Trial): Status | undefined;
}

/** How many pods, in all, are tried in further mixes of a gang's members. */
const MIXED_PODS_MAX = 1024;

/** A unit in, a plan or a reason out. It does no I/O, and leaves the ledger as it found it. */
export class Planner {
  readonly cache: Cache;
  readonly framework: Framework;
  readonly greedy: Greedy;
  readonly fitter: Fitter;
  readonly topology: Topology;
  readonly advisers: Adviser[] = [];

  constructor(cache: Cache) {
    this.cache = cache;
    this.framework = new Framework(cache);
    this.greedy = new Greedy(cache, this.framework);
    this.fitter = new Fitter(cache, this.framework, this.greedy);
    this.topology = new Topology(cache, this.framework, this.fitter);
  }

  trial(): Trial {
    return new Trial(this.cache.ledger, this.framework.claims);
  }

  /** Starts a round. The batch is a guess at the units to come: a wrong one costs time, and changes no plan. */
  prepare(batch: readonly Unit[], hurry = true): Promise<void> {
    this.framework.packing.settle();
    return this.greedy.rankings.prepare(
      batch.map(({ members }) => members),
      hurry,
    );
  }

  async plan(unit: Unit): Promise<Decision> {
    if (unit.blocked) return { result: 'refused', wait: unit.blocked };
    this.cache.reservations.viewAs(unit);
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
  async placeAgain(pod: Pod, unit: Unit): Promise<NodeInfo | undefined> {
    const { ledger, reservations } = this.cache;
    const nodeInfo = ledger.discharge(pod.uid)!;
    const trial = this.trial();
    reservations.viewAs(undefined);
    let found = this.framework.allows(pod, nodeInfo) ? nodeInfo : undefined;
    if (!found && !hasClaims(pod)) {
      reservations.viewAs(unit);
      if ((await this.topology.fit(trial, [pod])) === 'fits') found = trial.placements[0]!.nodeInfo;
    }
    trial.undo();
    ledger.charge(pod, nodeInfo);
    return found;
  }

  async #try(unit: Unit, members: readonly Pod[]): Promise<Decision | Exclude<Fit, 'fits'>> {
    const refusal = this.#refusal(members);
    if (refusal) return { result: 'refused', wait: refusal };
    const overCap = this.cache.quotas.refusal(members);
    if (overCap) return { result: 'over-cap', wait: overCap };

    const trial = this.trial();
    const fit =
      members === unit.members && this.#placeAsProposed(unit, trial) ? 'fits' : await this.topology.fit(trial, members);
    if (fit !== 'fits') return fit;
    const placements = trial.placements.slice();
    let wait: Status | undefined;
    for (const adviser of this.advisers) wait ??= adviser.vet?.(unit, trial);
    trial.undo();
    return wait ? { result: 'vetoed', wait } : { result: 'start', placements };
  }

  #refusal(members: readonly Pod[]): Status | undefined {
    for (const pod of members) {
      const wait = this.framework.refusal(pod);
      if (wait)
        return members.length === 1
          ? wait
          : { ...wait, message: `member ${pod.namespace}/${pod.name}: ${wait.message}`, cause: undefined };
    }
    return this.topology.refusal(members);
  }

  #placeAsProposed(unit: Unit, trial: Trial): boolean {
    return this.advisers.some((adviser) => {
      const placements = adviser.propose?.(unit);
      return placements !== undefined && this.topology.allows(placements) && this.fitter.placeAt(trial, placements);
    });
  }

  /** When a gang has members to spare and they differ, others than the first may fit: the smallest, or any that do. */
  *#otherChoices({ kind, needs, members, pods }: Unit): Generator<readonly Pod[] | 'cut-short'> {
    // An unfinished commit must bind the members that its records name, or they would go on reading as evidence.
    if (pods.length === members.length || kind === 'unfinished') return;
    const usable = pods.filter((pod) => !this.framework.refusal(pod));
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
    const fitting = choose(trial.placements.map(({ pod }) => pod));
    trial.undo();
    if (fitting) yield fitting;

    let budget = MIXED_PODS_MAX;
    if (smallest.length > budget) return yield 'cut-short';
    for (const mix of mixesOf(this.framework.claims.split(groups), smallest.length)) {
      if ((budget -= mix.length) < 0) return yield 'cut-short';
      const chosen = choose(mix);
      if (chosen) yield chosen;
    }
  }
}
