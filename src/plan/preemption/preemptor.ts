import type { Gang } from '../../cache/gang.js';
import { addPods, type Amounts } from '../../cache/quota/queue.js';
import type { PodInfo, NodeInfo } from '../../cache/nodes.js';
import type { Unit } from '../../model/unit.js';
import { hasClaims } from '../claims/claim-planner.js';
import { groupAlike, hardestFirst } from '../order.js';
import type { Planner } from '../planner.js';
import type { Placement } from '../trial.js';
import { type Ground, PreemptionPolicy } from './policy.js';
import { propose, proposeThoroughly } from './search.js';
import { Sizes } from './sizes.js';
import type { SearchContext } from './scenario.js';
import { VictimIndex } from './victim-index.js';
import { type Victim, Victims } from './victims.js';

/** How many of the cheapest proposals are put to the planner before a thorough search. */
const MOST_VERIFIED = 4;

export type Preemption =
  /** The unit fits on these placements once the victims, if any, and the pods that are already leaving have gone. */
  | { readonly result: 'found'; readonly victims: readonly Victim[]; readonly placements: readonly Placement[] }
  | {
      readonly result: 'none';
      /** Whether any pod was one that the unit might evict, or its queue has a share. */
      readonly hopeful: boolean;
      /** Whether some were passed over for a reason that will soon end, such as a commit under way. */
      readonly transient: boolean;
      /** When one that has not yet had its queue's minimum runtime may be evicted. */
      readonly ripensAt: number;
      readonly examined: SearchContext['examined'];
    };

type Found = Extract<Preemption, { result: 'found' }>;

/** A unit in, victims and placements out. It does no I/O, and leaves the ledger as it found it. */
export class Preemptor {
  readonly victimIndex: VictimIndex;
  readonly #planner: Planner;

  /** Make it before the watches start. */
  constructor(planner: Planner) {
    this.#planner = planner;
    this.victimIndex = new VictimIndex(planner.cache);
  }

  /** For a unit that does not fit as things are. `earlier` are the placements that it was nominated for, if any. */
  async plan(unit: Unit, earlier?: readonly Placement[]): Promise<Preemption> {
    const { cache } = this.#planner;
    const none = { result: 'none', hopeful: false, transient: false, ripensAt: Infinity, examined: new Map() } as const;
    this.victimIndex.refresh();
    const policy = new PreemptionPolicy(cache, unit);
    if (!earlier && policy.grounds(this.victimIndex).length === 0) return { ...none, hopeful: policy.hasShare };

    cache.reservations.viewAs(unit);
    const leaving = this.#leaving();
    for (const { pod } of leaving) cache.ledger.discharge(pod.uid);
    try {
      const placements = leaving.length > 0 && (await this.#verify(unit, earlier));
      if (placements) return { result: 'found', victims: [], placements };
      let [transient, ripensAt] = [false, Infinity];
      const remaining = leaving.length > 0 ? new PreemptionPolicy(cache, unit) : policy;
      for (const grounds of remaining.grounds(this.victimIndex)) {
        const context = this.#context(unit, remaining, grounds, none.examined);
        const found = await this.#search(context);
        if (found) return (await this.#sparingGangs(context, found.victims)) ?? found;
        transient ||= context.victims.transient;
        ripensAt = Math.min(ripensAt, context.victims.ripensAt);
      }
      return { ...none, hopeful: true, transient, ripensAt };
    } finally {
      for (const { pod, nodeInfo } of leaving) cache.ledger.charge(pod, nodeInfo);
    }
  }

  #leaving(): PodInfo[] {
    const { ledger, pods } = this.#planner.cache;
    const podInfos: PodInfo[] = [];
    for (const uid of this.victimIndex.leaving) {
      const podInfo = ledger.podInfo(uid);
      if (podInfo && pods.stateOf(podInfo.pod) === 'leaving') podInfos.push(podInfo);
      else this.victimIndex.leaving.delete(uid);
    }
    return podInfos;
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
      pods.some((pod, at) => hasClaims(pod) || (pod.labels !== pods[at - 1]?.labels && framework.isConstrained(pod))),
    );
    return { planner, victimIndex, budgets, unit, groups, sizes, victims, constrained, examined };
  }

  /** A gang takes surplus members of any priority below its own before it breaks another gang. */
  async #sparingGangs(context: SearchContext, victims: readonly Victim[]): Promise<Found | undefined> {
    if (context.unit.kind === 'lone' || !this.victimIndex.lightest.includes(0) || !breaksAGang(victims))
      return undefined;
    context.victims.surplusOnly = true;
    const proposal = propose(context).find(({ cost }) => cost.breaks === 0);
    const placements = proposal && (await this.#verifyWithout(context, proposal.victims));
    return placements && { result: 'found', victims: proposal.victims, placements };
  }

  async #search(context: SearchContext): Promise<Found | undefined> {
    const proposals = propose(context).slice(0, MOST_VERIFIED);
    for (const { victims } of proposals) {
      const placements = await this.#verifyWithout(context, victims);
      if (placements) return { result: 'found', victims, placements };
    }
    const { unit, groups, constrained } = context;
    const greedySuffices = unit.members.length === 1 || (groups.length === 1 && !constrained && proposals.length === 0);
    const victims = greedySuffices ? undefined : (await proposeThoroughly(context))?.victims;
    const placements = victims && (await this.#verifyWithout(context, victims));
    return placements && { result: 'found', victims, placements };
  }

  async #verifyWithout(
    { unit, constrained }: SearchContext,
    victims: readonly Victim[],
  ): Promise<readonly Placement[] | undefined> {
    // With no one to evict, whatever holds the unit up is not room.
    if (victims.length === 0) return undefined;
    const { ledger, quotas } = this.#planner.cache;
    // When only room matters, handing it back node by node is much cheaper than discharging each pod.
    const rooms = constrained || quotas.usage.counting ? undefined : roomsOf(victims);
    if (rooms) for (const [nodeInfo, room] of rooms) ledger.reserve(nodeInfo, room, -1);
    else for (const { pod } of victims) ledger.discharge(pod.uid);
    try {
      return await this.#verify(unit);
    } finally {
      if (rooms) for (const [nodeInfo, room] of rooms) ledger.reserve(nodeInfo, room, 1);
      else for (const { pod, nodeInfo } of victims) ledger.charge(pod, nodeInfo);
    }
  }

  /** Placements for the whole unit on the ledger as it stands, by every test that a real plan must pass. */
  async #verify(unit: Unit, preferred?: readonly Placement[]): Promise<readonly Placement[] | undefined> {
    const planner = this.#planner;
    if (planner.cache.quotas.excess(unit.members).length > 0) return undefined;
    const trial = planner.trial();
    try {
      const kept =
        preferred?.length === unit.members.length &&
        planner.topology.allows(preferred) &&
        planner.fitter.placeAt(trial, preferred);
      if (!kept && (await planner.topology.fit(trial, unit.members)) !== 'fits') return undefined;
      const placements = trial.placements.slice();
      return planner.advisers.some((adviser) => adviser.vet?.(unit, trial)) ? undefined : placements;
    } finally {
      trial.undo();
    }
  }
}

function breaksAGang(victims: readonly Victim[]): boolean {
  const lost = new Map<Gang, number>();
  for (const { gang } of victims) if (gang) lost.set(gang, (lost.get(gang) ?? 0) + 1);
  return [...lost].some(
    ([{ live, count, spec }, members]) => live + count.succeeded - members < (spec?.minimum ?? Infinity),
  );
}

/** What pods ask for, summed by node. */
export function roomsOf(placements: readonly Placement[]): Map<NodeInfo, Amounts> {
  const rooms = new Map<NodeInfo, Amounts>();
  for (let start = 0, end = 1; start < placements.length; start = end++) {
    const { pod, nodeInfo } = placements[start]!;
    while (
      end < placements.length &&
      placements[end]!.nodeInfo === nodeInfo &&
      placements[end]!.pod.shape === pod.shape
    )
      end++;
    let room = rooms.get(nodeInfo);
    if (!room) rooms.set(nodeInfo, (room = new Map<string, bigint>()));
    addPods(room, pod, BigInt(end - start));
  }
  return rooms;
}
