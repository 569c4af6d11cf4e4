import type { Gang } from '../../cache/gang.js';
import { amountOf } from '../../cache/quota/queue.js';
import { chargedAs, hasGrown, type Placement, roomsOf, type Transaction } from '../../cache/transaction.js';
import { hasClaims } from '../../model/pod-claims.js';
import type { Unit } from '../../model/unit.js';
import { withLaterMembers } from '../later-members.js';
import { groupAlike, hardestFirst } from '../order.js';
import { type Planner, type Start, starts } from '../planner.js';
import { type Ground, plainlyLacksGrounds, PreemptionPolicy } from './policy.js';
import { propose, proposeThoroughly } from './search.js';
import { Sizes } from './sizes.js';
import { freeQuota } from './quota.js';
import { Scenario, type SearchContext } from './scenario.js';
import { usedBelow, VictimIndex } from './victim-index.js';
import { type Victim, Victims } from './victims.js';

/** How many of the cheapest proposals are put to the planner before a thorough search. */
const MOST_VERIFIED = 4;

/** The unit can start once the victims, if any, and the pods that are already leaving have gone. */
export interface Found {
  readonly result: 'found';
  readonly victims: readonly Victim[];
  readonly start: Start;
}

export interface Miss {
  readonly result: 'none';
  /** Whether any pod was one that the unit might evict, or its queue has a share. */
  readonly hopeful: boolean;
  /** Whether some were passed over for a reason that will soon end, such as a commit under way. */
  readonly transient: boolean;
  /** When one that has not yet had its queue's minimum runtime may be evicted. */
  readonly ripensAt: number;
  readonly examined: SearchContext['examined'];
}

/** A unit in, victims and placements out. It does no I/O, and leaves the ledger as it found it. */
export class Preemptor {
  readonly victimIndex: VictimIndex;
  readonly #planner: Planner;

  /** Make it before the watches start. */
  constructor(planner: Planner) {
    this.#planner = planner;
    this.victimIndex = new VictimIndex(planner.cache);
  }

  /**
   * False if the unit has no grounds to evict, or the pods that are leaving or below its priority could not make this much more room.
   * With `byDomain`, it is also false if they could not make enough in any one domain that its members must share.
   */
  mayHelp(unit: Unit, shortfall?: { resource: string; amount: number; count: number }, byDomain = false): boolean {
    const { victimIndex } = this;
    const { cache } = this.#planner;
    victimIndex.refresh();
    if (plainlyLacksGrounds(cache, unit, victimIndex)) return false;
    const policy = new PreemptionPolicy(cache, unit);
    const [grounds] = policy.grounds(victimIndex);
    if (!grounds || !shortfall || grounds.includes('reclaim')) return grounds !== undefined;
    const { resource, amount } = shortfall;
    // The most members that pods which are leaving could make room for.
    let vacated = 0;
    for (const uid of cache.pods.leaving) {
      const { requests } = cache.ledger.podInfo(uid)!.pod.shape;
      vacated += Math.ceil((resource === 'pods' ? 1 : Number(amountOf(requests, resource))) / amount);
      if (vacated >= unit.members.length) return true;
    }
    const domains = byDomain && this.#planner.topology.requiredDomains(unit.members);
    if (domains)
      return domains.some((domain) =>
        victimIndex.mightSeat(domain, [shortfall], unit.members.length - vacated, unit.priority),
      );
    const [account, ladders] = [cache.ledger.account(resource), victimIndex.ladders(resource)];
    let missing = shortfall.count - vacated;
    for (const queue of policy.outranked(victimIndex)) {
      for (const { slot } of victimIndex.nodesBelow(queue, unit.priority)) {
        const unused = Math.max(0, account.unusedAt(slot));
        missing -=
          Math.floor((unused + usedBelow(ladders[slot]!, unit.priority)) / amount) - Math.floor(unused / amount);
        if (missing <= 0) return true;
      }
    }
    return missing <= 0;
  }

  /** For a unit that does not fit under the present view. `earlier` are the placements that it was nominated for. */
  async plan(unit: Unit, earlier?: readonly Placement[]): Promise<Found | Miss> {
    const { cache } = this.#planner;
    const none = { result: 'none', hopeful: false, transient: false, ripensAt: Infinity, examined: new Map() } as const;
    this.victimIndex.refresh();
    const policy = new PreemptionPolicy(cache, unit);
    if (!earlier && policy.grounds(this.victimIndex).length === 0) return { ...none, hopeful: policy.hasShare };

    const tx = this.#withoutLeaving();
    try {
      const start = tx.savepoint() > 0 && (await this.#verify(unit, earlier));
      if (start) return { result: 'found', victims: [], start };
      let [transient, ripensAt] = [false, Infinity];
      const remaining = tx.savepoint() > 0 ? new PreemptionPolicy(cache, unit) : policy;
      for (const grounds of remaining.grounds(this.victimIndex)) {
        const context = this.#context(withLaterMembers(this.#planner, unit), remaining, grounds, none.examined);
        const found = await this.#search(unit, context);
        if (found) return (await this.#sparingGangs(unit, context, found.victims)) ?? found;
        transient ||= context.victims.transient;
        ripensAt = Math.min(ripensAt, context.victims.ripensAt);
      }
      return { ...none, hopeful: true, transient, ripensAt };
    } finally {
      tx.rollback();
    }
  }

  /** Whether evictions could bring the unit within its queues' caps, wherever its pods may then go. */
  canFreeQuota(unit: Unit): boolean {
    if (!this.mayHelp(unit)) return false;
    const tx = this.#withoutLeaving();
    const policy = new PreemptionPolicy(this.#planner.cache, unit);
    const freed = policy.grounds(this.victimIndex).some((grounds) => {
      const scenario = new Scenario(this.#context(unit, policy, grounds, new Map()));
      const passes = freeQuota(scenario);
      scenario.close();
      return passes;
    });
    tx.rollback();
    return freed;
  }

  #withoutLeaving(): Transaction {
    const { ledger, pods } = this.#planner.cache;
    const tx = this.#planner.begin();
    for (const uid of pods.leaving) if (pods.isGoing(uid)) tx.remove(ledger.podInfo(uid)!.pod);
    tx.deallocateOrphans();
    return tx;
  }

  #context(
    unit: Unit,
    policy: PreemptionPolicy,
    grounds: Ground[],
    examined: SearchContext['examined'],
  ): SearchContext {
    const planner = this.#planner;
    const { victimIndex } = this;
    const { cache, framework } = planner;
    const budgets = cache.pdbs;
    const groups = hardestFirst(groupAlike(unit.members));
    const sizes = new Sizes(cache, framework, groups);
    const victims = new Victims(cache, budgets, unit, sizes, policy, grounds);
    const constrained = groups.some((pods) =>
      pods.some(
        (pod, at) =>
          hasClaims(pod) ||
          framework.cards.applies(pod) ||
          (pod.labels !== pods[at - 1]?.labels && framework.isConstrained(pod)),
      ),
    );
    return { planner, victimIndex, budgets, unit, groups, sizes, victims, constrained, examined };
  }

  /** A gang takes surplus members of any priority below its own before it breaks another gang. */
  async #sparingGangs(unit: Unit, context: SearchContext, victims: readonly Victim[]): Promise<Found | undefined> {
    if (unit.kind === 'lone' || !this.victimIndex.lightest.includes(0) || !breaksAGang(victims)) return undefined;
    context.victims.surplusOnly = true;
    return this.#verifyWithout(unit, context, propose(context).find(({ cost }) => cost.breaks === 0)?.victims);
  }

  async #search(unit: Unit, context: SearchContext): Promise<Found | undefined> {
    const proposals = propose(context).slice(0, MOST_VERIFIED);
    for (const { victims } of proposals) {
      const found = await this.#verifyWithout(unit, context, victims);
      if (found) return found;
    }
    const { groups, constrained } = context;
    const greedySuffices = groups.length === 1 && (groups[0]!.length === 1 || (!constrained && proposals.length === 0));
    return greedySuffices ? undefined : this.#verifyWithout(unit, context, (await proposeThoroughly(context))?.victims);
  }

  async #verifyWithout(
    unit: Unit,
    { constrained }: SearchContext,
    victims: readonly Victim[] = [],
  ): Promise<Found | undefined> {
    // With no one to evict, whatever holds the unit up is not room.
    if (victims.length === 0) return undefined;
    const tx = this.#planner.begin();
    // When only room matters, handing it back node by node is much cheaper than removing each pod.
    if (constrained || this.#planner.cache.quotas.usage.counting) for (const { pod } of victims) tx.remove(pod);
    else tx.take(roomsOf(victims), -1);
    const start = await this.#verify(unit);
    tx.rollback();
    return start && this.#keepsClaim(unit, start, victims) ? { result: 'found', victims, start } : undefined;
  }

  /** A share counts for more on a smaller card, which may take the unit past the share that it reclaims for. */
  #keepsClaim(unit: Unit, { placements }: Start, victims: readonly Victim[]): boolean {
    if (!placements.some(hasGrown)) return true;
    const policy = new PreemptionPolicy(this.#planner.cache, { ...unit, members: placements.map(chargedAs) });
    return victims.every(({ ground, leaf }) => ground !== 'reclaim' || policy.ceilingIn(leaf, [ground]) === Infinity);
  }

  async #verify(unit: Unit, preferred?: readonly Placement[]): Promise<Start | undefined> {
    const outcome = await this.#planner.tryMembers(unit, unit.members, preferred);
    return starts(outcome) ? outcome : undefined;
  }
}

function breaksAGang(victims: readonly Victim[]): boolean {
  const lost = new Map<Gang, number>();
  for (const { gang } of victims) if (gang) lost.set(gang, (lost.get(gang) ?? 0) + 1);
  return [...lost].some(
    ([{ live, count, spec }, members]) => live + count.succeeded - members < (spec?.minimum ?? Infinity),
  );
}
