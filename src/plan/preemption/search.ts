// Finds a cheap set of evictions after which a whole unit would fit. The caller verifies it.
import type { NodeInfo } from '../../cache/nodes.js';
import type { Placement } from '../../cache/transaction.js';
import type { Pod } from '../../model/types.js';
import { clear, covers } from './clearing.js';
import { cheaperFirst, type Cost, costOf } from './cost.js';
import { Placer } from './placer.js';
import { freeQuota, nodesWithVictims } from './quota.js';
import { Scenario, type SearchContext } from './scenario.js';
import { Shortlist, usableNodes } from './shortlist.js';
import { copiesIn } from './sizes.js';
import { dearestFirst, descending, type Victim, type VictimGroup } from './victims.js';

export interface Proposal {
  readonly victims: readonly Victim[];
  readonly cost: Cost;
}

/** Once a domain has been found, more are tried until this many nodes, or a tenth of all, have been looked at. */
const NODES_COMPARED = 512;
const MOST_RERUNS = 3;
/** For members with constraints, sparing one victim means placing them all again. */
const MOST_REPLACEMENTS = 4096;

/** Proposals, best first: one for each topology domain that was tried and would do. */
export function propose(context: SearchContext): Proposal[] {
  const { topology } = context.planner;
  const { members } = context.unit;
  const proposals = proposeAmong(context, topology.requiredDomains(members));
  const [cheapest] = proposals;
  if (!cheapest?.victims.length) return proposals;
  // A preference may choose among the victims, but it never adds to them.
  const isNoWorse = ({ victims, cost }: Proposal): boolean =>
    victims.length <= cheapest.victims.length && cost.breaks <= cheapest.cost.breaks;
  for (const domains of topology.preferredDomains(members)) {
    const gathered = proposeAmong(context, domains).find(isNoWorse);
    if (gathered) return [gathered, ...proposals];
  }
  return proposals;
}

function proposeAmong(context: SearchContext, domains: readonly (readonly NodeInfo[])[] | undefined): Proposal[] {
  const { planner, groups } = context;
  const { ordered } = planner.cache.nodes;
  const first = usableNodes(context, groups[0]![0]!);
  if (!domains) {
    const proposal = searchIn(context, ordered, (pod, at) => (at === 0 ? first : usableNodes(context, pod)));
    return proposal ? [proposal] : [];
  }

  const found: Proposal[] = [];
  const masks = groups.map(() => new Uint8Array(first.length));
  const usable = groups.map(([pod], at) => (at === 0 ? first : usableNodes(context, pod!)));
  let looked = 0;
  for (const nodes of byPromise(context, domains, first)) {
    if (looked > Math.max(NODES_COMPARED, ordered.length / 10) && found.some(({ cost }) => cost.breaks === 0)) break;
    looked += nodes.length;
    masks.forEach((mask, at) => nodes.forEach(({ slot }) => (mask[slot] = usable[at]![slot]!)));
    const proposal = searchIn(context, nodes, (_, at) => masks[at]!);
    if (proposal) found.push(proposal);
    for (const mask of masks) for (const { slot } of nodes) mask[slot] = 0;
  }
  return found.sort((a, b) => cheaperFirst(a.cost, b.cost));
}

/** Domains whose cheapest nodes, as many as might be needed, look cheapest come first. */
function byPromise(
  context: SearchContext,
  domains: readonly (readonly NodeInfo[])[],
  usable: Uint8Array,
): (readonly NodeInfo[])[] {
  const { groups, sizes, victims, victimIndex, unit } = context;
  const pods = groups[0]!;
  const ceiling = victims.grounds.includes('reclaim') ? Infinity : unit.priority;
  const needs = sizes.of(pods[0]!).flatMap((amount, at) => (amount > 0 ? { resource: sizes.names[at]!, amount } : []));
  const rated = domains
    .filter((domain) => victimIndex.mightSeat(domain, needs, pods.length, ceiling, usable))
    .map((domain) => {
      const nodes = domain.toSorted((a, b) => (a.name < b.name ? -1 : 1));
      const shortlist = new Shortlist(context, pods[0]!, pods.length, nodes, usable);
      let [top, harm, count] = [-Infinity, 0, 0];
      for (let next; count < pods.length && (next = shortlist.peek()); count++, shortlist.pop())
        [top, harm] = [next.topPriority, harm + next.harm];
      return { nodes, top: count > 0 ? top : Infinity, harm: harm / Math.max(1, count) };
    });
  return rated.sort((a, b) => descending(b.top, a.top) || a.harm - b.harm).map(({ nodes }) => nodes);
}

type Usable = (pod: Pod, group: number) => Uint8Array;

function searchIn(context: SearchContext, nodes: readonly NodeInfo[], usable: Usable): Proposal | undefined {
  let best: Proposal | undefined;
  let given: readonly VictimGroup[] = [];
  for (let run = 0; run <= MOST_RERUNS; run++) {
    let overshoot: readonly VictimGroup[] = [];
    const proposal = proposalOf(context, (scenario) => {
      for (const group of given) takeIfAllowed(scenario, group);
      if (!freeQuota(scenario)) return false;
      return context.groups.every((pods, at) => {
        const placer = new Placer(scenario, pods, usable(pods[0]!, at));
        const placed = placer.run(nodes);
        if (placer.overshoot.length > 0) overshoot = placer.overshoot;
        return placed;
      });
    });
    if (!proposal || (best && cheaperFirst(proposal.cost, best.cost) >= 0)) break;
    best = proposal;
    if (overshoot.length === 0) break;
    // Start again from the evictions that turned out to be needed last.
    given = [...given, ...overshoot];
  }
  return best;
}

/** For units that a greedy pass may fail: evicts all that it may, asks the planner for placements, and clears just those. */
export async function proposeThoroughly(context: SearchContext): Promise<Proposal | undefined> {
  const { planner, unit, victims } = context;
  const everything = new Scenario(context, true);
  const tx = planner.begin();
  let placements: readonly Placement[] | undefined;
  try {
    const offered = new Set(nodesWithVictims(context).flatMap((nodeInfo) => victims.on(nodeInfo, everything)));
    for (const group of [...offered].sort(dearestFirst).reverse()) takeIfAllowed(everything, group);
    if ((await planner.topology.fit(tx, unit.members)) === 'fits') placements = tx.placements.slice();
  } finally {
    tx.rollback();
    everything.close();
  }
  if (!placements) return undefined;
  const clearEach = (scenario: Scenario): boolean =>
    freeQuota(scenario) &&
    placements.every(({ pod, nodeInfo }) => {
      const clearing = clear(scenario, pod, nodeInfo);
      for (const group of clearing?.groups ?? []) scenario.take(group);
      if (clearing) scenario.place(pod, nodeInfo);
      return clearing !== undefined;
    });
  // A pod on another node of the same zone can be in the way too, but only a small search can afford to find it.
  const spareTheRest = (scenario: Scenario): boolean => {
    if (unit.needs.length === 0 || everything.taken.size * placements.length > MOST_REPLACEMENTS) return false;
    for (const group of everything.taken.keys()) scenario.take(group);
    for (const { pod, nodeInfo } of placements) scenario.place(pod, nodeInfo);
    return true;
  };
  return proposalOf(context, clearEach) ?? proposalOf(context, spareTheRest);
}

function takeIfAllowed(scenario: Scenario, group: VictimGroup): void {
  const renewed = scenario.context.victims.renew(group, scenario);
  if (renewed) scenario.take(renewed);
}

function proposalOf(context: SearchContext, placeAll: (scenario: Scenario) => boolean): Proposal | undefined {
  const scenario = new Scenario(context);
  try {
    if (!placeAll(scenario)) return undefined;
    scenario.unplace();
    spareNeedless(scenario);
    return { victims: [...scenario.gone], cost: costOf([...scenario.taken.keys()], scenario.breaks, 1) };
  } finally {
    scenario.close();
  }
}

/** Puts back, dearest first, whatever later evictions have made needless. */
function spareNeedless(scenario: Scenario): void {
  const { planner, unit, constrained } = scenario.context;
  const { quotas } = planner.cache;
  if (scenario.taken.size < 2 || (constrained && scenario.taken.size * scenario.placements.length > MOST_REPLACEMENTS))
    return;
  const placementsOn = new Set(scenario.placements.map(({ nodeInfo }) => nodeInfo));
  const couldStay = ({ nodeInfo, size }: Victim): boolean =>
    !placementsOn.has(nodeInfo) || copiesIn(scenario.room(nodeInfo), size) > 0;
  const isInTheWay = ({ nodeInfo, size }: Victim): boolean =>
    placementsOn.has(nodeInfo) && scenario.room(nodeInfo).some((room, at) => room < 0 && size[at]! > 0);
  const candidates = [...scenario.taken.keys()].filter((group) => scenario.taken.get(group)!.every(couldStay));
  const wholes = [...scenario.taken.keys()].filter(({ kind }) => kind === 'whole');
  for (const group of candidates.sort(dearestFirst)) {
    const victims = scenario.taken.get(group)!;
    if (group.kind === 'surplus' && wholes.some((whole) => scenario.taken.has(whole) && covers(whole, group))) continue;
    scenario.spare(group);
    let needless = !victims.some(isInTheWay) && quotas.excess(unit.members).length === 0;
    if (needless && constrained) {
      const tx = planner.begin();
      needless = planner.fitter.placeAt(tx, scenario.placements);
      tx.rollback();
    }
    if (!needless) scenario.take(group);
  }
}
