import type { Cache } from '../cache/cache.js';
import { amountOf } from '../cache/quota/queue.js';
import type { Rooms } from '../cache/reservations.js';
import { chargedAs, hasGrown, type Placement, Transaction } from '../cache/transaction.js';
import type { GangId } from '../model/gang.js';
import { chooseMinimum } from '../model/minimum.js';
import { hasClaims } from '../model/pod-claims.js';
import { GPU } from '../model/quantity.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { type Fit, Fitter } from './fit.js';
import { Framework } from './framework.js';
import { Greedy } from './greedy.js';
import { chargedFor } from './later-members.js';
import { mixesOf } from './mixes.js';
import { groupAlike, smallestFirst } from './order.js';
import { onLargerCards } from './plugins/cards.js';
import { describeShortfall } from './shortfall.js';
import { spareRoomFor } from './spare-room.js';
import { Topology } from './topology/topology.js';

export interface Start {
  readonly result: 'start';
  readonly placements: readonly Placement[];
  /** The room found for the members that each gang's `minResources` stand for. */
  readonly spare: ReadonlyMap<GangId, Rooms>;
}

/** `no-room` is a matter of nodes, `over-cap` of a queue and `refused` of anything else. */
export interface Failure {
  readonly result: 'no-room' | 'over-cap' | 'refused';
  readonly status: Status;
}

/** A bare reason means that the members do not fit, and that no message has been worded yet. */
type Outcome = Start | Failure | Exclude<Fit, 'fits'>;

export const starts = (outcome: Outcome): outcome is Start => typeof outcome !== 'string' && outcome.result === 'start';

/** How many pods, in all, are tried in further mixes of a gang's members. */
const MIXED_PODS_MAX = 1024;

/** A unit in, a plan or a reason out. It does no I/O, and leaves the ledger as it found it. */
export class Planner {
  readonly cache: Cache;
  readonly framework: Framework;
  readonly greedy: Greedy;
  readonly fitter: Fitter;
  readonly topology: Topology;

  constructor(cache: Cache) {
    this.cache = cache;
    this.framework = new Framework(cache);
    this.greedy = new Greedy(cache, this.framework);
    this.fitter = new Fitter(cache, this.framework, this.greedy);
    this.topology = new Topology(cache, this.framework, this.fitter);
  }

  begin(): Transaction {
    return new Transaction(this.cache, this.framework.claims);
  }

  /** Starts a round. The batch is a guess at the units to come: a wrong one costs time, and changes no plan. */
  prepare(batch: readonly Unit[], hurry = true): Promise<void> {
    this.framework.packing.settle();
    return this.greedy.rankings.prepare(
      batch.map(({ members }) => members),
      hurry,
    );
  }

  /** Plans under the present view. The placements on which the unit was `nominated` are tried before any others. */
  async plan(unit: Unit, nominated?: readonly Placement[]): Promise<Start | Failure> {
    const outcome = await this.search(unit, nominated);
    if (typeof outcome !== 'string') return outcome;
    return { result: 'no-room', status: describeShortfall(this, unit, outcome === 'cut-short') };
  }

  /** As `plan`, without the cost of saying why the members do not fit. */
  async search(unit: Unit, nominated?: readonly Placement[]): Promise<Outcome> {
    if (unit.blocked) return { result: 'refused', status: unit.blocked };
    const first = this.#refusal(unit.members) ?? (await this.tryMembers(unit, unit.members, nominated));
    if (starts(first)) return first;

    let cutShort = false;
    for (const members of this.#otherChoices(unit)) {
      const other =
        members === 'cut-short' ? members : (this.#refusal(members) ?? (await this.tryMembers(unit, members)));
      if (starts(other)) return other;
      cutShort ||= other === 'cut-short';
    }
    return cutShort && first === 'impossible' ? 'cut-short' : first;
  }

  /** Whether these members can start as the cache stands: within quota, on nodes, and with room for `minResources`. */
  async tryMembers(unit: Unit, members: readonly Pod[], preferred?: readonly Placement[]): Promise<Outcome> {
    const overCap = this.cache.quotas.refusal(chargedFor(unit, members));
    if (overCap) return { result: 'over-cap', status: overCap };

    const tx = this.begin();
    const kept =
      preferred?.length === members.length && this.topology.allows(preferred) && this.fitter.placeAt(tx, preferred);
    const fit = kept ? 'fits' : await this.topology.fit(tx, members);
    if (fit !== 'fits') return fit;
    const placements = tx.placements.slice();
    const spare = spareRoomFor(this, tx, unit, members);
    tx.rollback();
    // A share counts for more on a smaller card.
    const overCapThere =
      placements.some(hasGrown) && this.cache.quotas.refusal(chargedFor(unit, placements.map(chargedAs)));
    if (overCapThere) {
      const larger = onLargerCards(members, placements.filter(hasGrown));
      const outcome = larger && (await this.tryMembers(unit, larger));
      return outcome && starts(outcome) ? outcome : { result: 'over-cap', status: overCapThere };
    }
    return 'reason' in spare ? { result: 'no-room', status: spare } : { result: 'start', placements, spare };
  }

  /** A node for a member in mid-commit: its own if that still takes it. Its claims may tie it to that one. */
  async placeAgain(pod: Pod, unit: Unit): Promise<Placement | undefined> {
    const { nodeInfo } = this.cache.ledger.podInfo(pod.uid)!;
    const tx = this.begin();
    tx.remove(pod);
    tx.view(undefined);
    if (!this.fitter.placeAt(tx, [{ pod, nodeInfo }]) && !hasClaims(pod)) {
      tx.view(unit);
      await this.topology.fit(tx, [pod]);
    }
    const [found] = tx.placements;
    tx.rollback();
    // Its queue was checked for no more than it had.
    return found && amountOf(chargedAs(found).shape.requests, GPU) <= amountOf(pod.shape.requests, GPU)
      ? found
      : undefined;
  }

  #refusal(members: readonly Pod[]): Failure | undefined {
    for (const pod of members) {
      const status = this.framework.refusal(pod);
      if (!status) continue;
      const message = `member ${pod.namespace}/${pod.name}: ${status.message}`;
      return { result: 'refused', status: members.length === 1 ? status : { reason: status.reason, message } };
    }
    const status = this.topology.refusal(members);
    return status && { result: 'refused', status };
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

    const tx = this.begin();
    this.greedy.place(tx, groups.flat(), 0);
    const fitting = choose(tx.placements.map(({ pod }) => pod));
    tx.rollback();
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
