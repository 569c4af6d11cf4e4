// Where a unit would go once the pods that can end have ended: on idle nodes first, then on those soonest or nearest to free.
import { olderFirst } from '../cache/gang.js';
import type { NodeInfo } from '../cache/nodes.js';
import type { Excess } from '../cache/quota/limits.js';
import { amountOf } from '../cache/quota/queue.js';
import type { Reservation } from '../cache/reservations.js';
import type { Placement, Transaction } from '../cache/transaction.js';
import { lastStartOn } from '../model/node.js';
import { hasClaims } from '../model/pod-claims.js';
import { canEnd } from '../model/pod.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { withLaterMembers } from './later-members.js';
import { groupAlike, hardestFirst } from './order.js';
import type { Planner } from './planner.js';
import { readAmount } from './preemption/sizes.js';

export interface HoldPlan {
  readonly placements: readonly Placement[];
  /** The pods that have to end first. */
  readonly blockers: readonly Pod[];
}

/** The usable nodes of a domain, best first, and how good the domain is. */
interface Ranked {
  readonly nodes: NodeInfo[];
  /** How many of the hardest members it takes now, and about when it will take them all. */
  readonly seats: number;
  readonly readyAt: number;
  readonly held: number;
  readonly nearness: number;
}

const SHAPES_CHECKED = 4;
const DOMAINS_TRIED = 4;
/** Each check of a constrained pod on one node costs a pass over all of them. After this many fail, a search is cheaper. */
const MOST_REFUSALS = 64;

/** How many copies of the pod the free room of a node comes to, in the present view. */
function copiesOf({ cache, framework }: Planner, pod: Pod): (nodeInfo: NodeInfo) => number {
  const terms = framework.allFitTerms(pod).map(({ free, amount }) => [free.at >> 3, Number(amount)] as const);
  return ({ slot }) =>
    terms.reduce((least, [at, amount]) => Math.min(least, readAmount(cache.engine.heap.i32, at + slot) / amount), 1e9);
}

/** When each node will have room for the pod, by the limits of the pods there. Infinity where that is not known. */
function readinessOf({ cache, framework }: Planner, pod: Pod): (nodeInfo: NodeInfo) => number {
  const { timeLimits, ledger } = cache;
  if (timeLimits.limited.size === 0) return () => Infinity;
  const terms = framework.fitTerms(pod).map(({ name, amount }) => ({ name, amount, account: ledger.account(name) }));
  return ({ slot, podInfos }) => {
    const lacking = terms.filter(({ account, amount }) => account.freeAt(slot) < amount);
    if (lacking.length === 0) return Infinity;
    const ends = podInfos.map(({ pod }) => ({ pod, at: timeLimits.goneBy(pod) })).sort((a, b) => a.at - b.at || 0);
    return lacking.reduce((latest, { name, amount, account }) => {
      let missing = amount - account.freeAt(slot);
      const last = ends.find(({ pod }) => (missing -= name === 'pods' ? 1n : amountOf(pod.shape.requests, name)) <= 0n);
      return Math.max(latest, last?.at ?? Infinity);
    }, 0);
  };
}

/** False if none of these nodes is sooner or nearer to free than all of those that the hold has, so that it would not move. */
export function offersBetter(
  planner: Planner,
  { rooms, placements, startsAt = Infinity }: Reservation,
  nodes: readonly NodeInfo[],
): boolean {
  const [first, last] = [placements[0]!.pod, placements.at(-1)!.pod];
  if (first.shape !== last.shape || hasClaims(first) || planner.framework.isConstrained(first)) return true;
  const copies = copiesOf(planner, first);
  const worst = [...rooms.keys()].reduce((least, nodeInfo) => Math.min(least, copies(nodeInfo)), 1);
  const readyAt = readinessOf(planner, first);
  return nodes.some(
    (nodeInfo) =>
      rooms.has(nodeInfo) ||
      copies(nodeInfo) >= 1 ||
      readyAt(nodeInfo) < startsAt ||
      (startsAt === Infinity && copies(nodeInfo) > worst),
  );
}

/** One search for one unit's hold, under the present view. It leaves the cache as it found it. */
export class HoldSearch {
  readonly #planner: Planner;
  readonly #unit: Unit;
  readonly #members: readonly Pod[];
  readonly #groups: readonly (readonly Pod[])[];
  readonly #held: ReadonlySet<NodeInfo>;
  readonly #tx: Transaction;
  readonly #removed: Pod[] = [];
  /** Nodes whose maintenance would be too near by the time that the unit could start. */
  readonly #closing = new Set<NodeInfo>();

  /** Among equals, the nodes that are already `held` come first, so that a hold moves only to better ones. */
  constructor(planner: Planner, unit: Unit, held: ReadonlySet<NodeInfo>) {
    this.#planner = planner;
    this.#unit = unit;
    this.#members = withLaterMembers(planner, unit).members;
    this.#groups = planner.fitter.kindsOf(this.#members);
    this.#held = held;
    this.#tx = planner.begin();
  }

  /** False if the unit is too large whatever ends and whatever is reserved. */
  mayEverFit(nodes: readonly NodeInfo[] = this.#planner.cache.nodes.ordered): boolean {
    const groups = hardestFirst(groupAlike(this.#members)).slice(0, SHAPES_CHECKED);
    return groups.every((group) => this.#groupMayEverFit(group, nodes));
  }

  /** Looks only at the held nodes and at these, on which room has come free. No other can have become better. */
  improve(freed: Iterable<NodeInfo>): HoldPlan | undefined {
    const nodes = new Set([...this.#held, ...freed]);
    const domains = this.#planner.topology.requiredDomains(this.#members);
    return this.#gatherInBest(
      domains?.filter((domain) => domain.some((nodeInfo) => nodes.has(nodeInfo))) ?? [[...nodes]],
    );
  }

  async run(): Promise<HoldPlan | undefined> {
    const { cache, topology } = this.#planner;
    const domains = topology.requiredDomains(this.#members) ?? [cache.nodes.ordered];
    const closing = this.#closing.size;
    const plan = this.#gatherInBest(domains);
    if (!plan && this.#closing.size > closing) return this.run();
    return plan ?? this.#bisect();
  }

  #gatherInBest(domains: readonly (readonly NodeInfo[])[]): HoldPlan | undefined {
    const ranked = domains
      .map((domain) => this.#rank(domain))
      .sort((a, b) => b.seats - a.seats || a.readyAt - b.readyAt || b.held - a.held || b.nearness - a.nearness);
    // Where limits tell when each domain will be ready, one that is idler but later would put off the start for sure.
    if ((ranked[0]?.readyAt ?? Infinity) < Infinity) ranked.sort((a, b) => a.readyAt - b.readyAt || 0);
    let tries = DOMAINS_TRIED;
    for (const { nodes } of ranked) {
      if (domains.length > 1 && !this.mayEverFit(nodes)) continue;
      const plan = this.#gather(nodes);
      if (plan || --tries === 0) return plan;
    }
    return undefined;
  }

  #rank(among: readonly NodeInfo[]): Ranked {
    const hardest = this.#groups[0]!;
    const [copiesOn, readiness] = [copiesOf(this.#planner, hardest[0]!), readinessOf(this.#planner, hardest[0]!)];
    const usable = this.#planner.framework.usableNodes(this.#members, among).filter((one) => !this.#closing.has(one));
    const sums = { seats: 0, held: 0, nearness: 0 };
    const rated = usable.map((nodeInfo) => {
      const copies = copiesOn(nodeInfo);
      const [nearness, held] = [Math.min(1, copies), Number(this.#held.has(nodeInfo))];
      sums.seats += Math.floor(copies);
      sums.held += held;
      sums.nearness += nearness;
      return { nodeInfo, nearness, held, readyAt: copies >= 1 ? 0 : readiness(nodeInfo) };
    });
    rated.sort(
      (a, b) =>
        a.readyAt - b.readyAt ||
        b.nearness - a.nearness ||
        b.held - a.held ||
        a.nodeInfo.podInfos.length - b.nodeInfo.podInfos.length ||
        (a.nodeInfo.name < b.nodeInfo.name ? -1 : 1),
    );
    return {
      ...sums,
      seats: Math.min(sums.seats, hardest.length),
      readyAt: rated[Math.min(hardest.length, rated.length) - 1]?.readyAt ?? Infinity,
      nodes: rated.map(({ nodeInfo }) => nodeInfo),
    };
  }

  /** Takes the room that is free now, and then clears one node after another until every member has a place. */
  #gather(nodes: readonly NodeInfo[]): HoldPlan | undefined {
    const { framework, topology } = this.#planner;
    const tx = this.#tx;
    const left = this.#groups.map((group) => ({ pods: group.toReversed(), terms: framework.fitTerms(group[0]!) }));
    let refusals = 0;
    const isDone = (): boolean => tx.placements.length === this.#members.length;
    const fill = (nodeInfo: NodeInfo, groups = left): boolean => {
      for (const { pods, terms } of groups) {
        for (let pod; (pod = pods.at(-1)) && framework.hasRoom(pod, nodeInfo, terms) && refusals < MOST_REFUSALS;) {
          if (!framework.allows(pod, nodeInfo)) {
            refusals += Number(framework.isConstrained(pod));
            break;
          }
          tx.place(pods.pop()!, nodeInfo);
          tx.flush();
        }
      }
      return isDone();
    };
    const clear = (nodeInfo: NodeInfo): boolean =>
      this.#blockersOn(nodeInfo).some((pod) => {
        this.#remove(pod);
        // Small members wait until the node is clear, so that they do not take what a large one is gathering.
        return fill(nodeInfo, left.filter(({ pods }) => pods.length > 0).slice(0, 1));
      }) || fill(nodeInfo);
    tx.deallocateOrphans();
    for (const group of left) nodes.some((nodeInfo) => group.pods.length === 0 || fill(nodeInfo, [group]));
    const placed =
      isDone() ||
      this.#clearByLimits(nodes, fill) ||
      nodes.some(clear) ||
      (this.#releaseKeptRoom() && nodes.some((nodeInfo) => fill(nodeInfo)));
    const plan = this.#finish(placed);
    return plan && topology.allows(plan.placements) ? plan : undefined;
  }

  /** For members that are alike: ends the pods that have limits, soonest first, on the nodes that soonest take one more. */
  #clearByLimits(ranked: readonly NodeInfo[], fill: (nodeInfo: NodeInfo) => boolean): boolean {
    const { timeLimits } = this.#planner.cache;
    if (timeLimits.limited.size === 0 || this.#groups.length > 1) return false;
    const placed = this.#tx.placements.length;
    const nodes = (placed > 0 ? this.#rank(ranked).nodes : ranked).slice(0, this.#members.length - placed);
    return nodes
      .flatMap((nodeInfo) => this.#blockersOn(nodeInfo).map((pod) => ({ pod, nodeInfo, at: timeLimits.goneBy(pod) })))
      .filter(({ at }) => at < Infinity)
      .sort((a, b) => a.at - b.at)
      .some(({ pod, nodeInfo }) => {
        this.#remove(pod);
        return fill(nodeInfo);
      });
  }

  /** For members that need a real search: the shortest run of nodes that has to be cleared. */
  async #bisect(): Promise<HoldPlan | undefined> {
    const { cache, topology } = this.#planner;
    const nodes = this.#rank(cache.nodes.ordered).nodes.filter((nodeInfo) => this.#blockersOn(nodeInfo).length > 0);
    let plan: HoldPlan | undefined;
    for (let [tooFew, enough] = [-1, Infinity]; tooFew < nodes.length && enough - tooFew > 1;) {
      const count = plan ? (tooFew + enough) >> 1 : Math.min(nodes.length, 2 * tooFew + 2);
      this.#tx.deallocateOrphans();
      for (const nodeInfo of nodes.slice(0, count)) for (const pod of this.#blockersOn(nodeInfo)) this.#remove(pod);
      if (count === nodes.length) this.#releaseKeptRoom();
      const found = this.#finish((await topology.fit(this.#tx, this.#members)) === 'fits');
      if (found) [plan, enough] = [found, count];
      else tooFew = count;
    }
    return plan;
  }

  #finish(placed: boolean): HoldPlan | undefined {
    const placements = this.#tx.placements.slice();
    const removed = this.#removed.splice(0);
    this.#tx.rollback();
    if (!placed) return undefined;
    const nodes = new Set(placements.map(({ nodeInfo }) => nodeInfo));
    const { ledger } = this.#planner.cache;
    // A pod on another node of the same zone can be in the way too.
    const isWide = this.#groups.some(([pod]) => this.#planner.framework.isConstrained(pod!));
    const blockers = removed.filter(({ uid }) => isWide || nodes.has(ledger.podInfo(uid)!.nodeInfo));
    return this.#isTooLate(placements, blockers) ? undefined : { placements, blockers };
  }

  #isTooLate(placements: readonly Placement[], blockers: readonly Pod[]): boolean {
    const { nodes, timeLimits } = this.#planner.cache;
    const startsAt = nodes.dueForMaintenance.size > 0 ? timeLimits.allGoneBy(blockers) : Infinity;
    const closes = ({ node }: NodeInfo, { shape }: Pod): boolean => lastStartOn(node!, shape) < startsAt;
    const late = startsAt < Infinity && placements.find(({ pod, nodeInfo }) => closes(nodeInfo, pod));
    if (!late) return false;
    for (const nodeInfo of nodes.dueForMaintenance) if (closes(nodeInfo, late.pod)) this.#closing.add(nodeInfo);
    return true;
  }

  #remove(pod: Pod): void {
    this.#tx.remove(pod);
    this.#removed.push(pod);
  }

  /** Room that is kept for the later members of a gang comes free when that gang ends. */
  #releaseKeptRoom(): boolean {
    const kept = [...this.#planner.cache.reservations.withheld].filter(
      ({ kind, owner }) => kind === 'minResources' && canEnd(owner.pods[0]!),
    );
    for (const { rooms } of kept) this.#tx.take(new Map([...rooms].filter(([{ node }]) => node)), -1);
    return kept.length > 0;
  }

  /** Those that are leaving come first, then those whose limits end soonest, and then the oldest. */
  #blockersOn({ podInfos }: NodeInfo): Pod[] {
    const pods = podInfos.flatMap(({ pod }) => (this.#willEnd(pod) ? pod : []));
    const { timeLimits } = this.#planner.cache;
    return pods.sort(
      (a, b) =>
        Number(b.terminating) - Number(a.terminating) ||
        timeLimits.goneBy(a) - timeLimits.goneBy(b) ||
        olderFirst(a, b),
    );
  }

  #willEnd(pod: Pod): boolean {
    if (pod.terminating) return this.#planner.cache.pods.isGoing(pod.uid);
    return pod.canEnd && !(pod.membership && this.#unit.names.includes(pod.membership.gang));
  }

  #groupMayEverFit(group: readonly Pod[], nodes: readonly NodeInfo[]): boolean {
    const { framework } = this.#planner;
    const { requests } = group[0]!.shape;
    const names = framework.fitTerms(group[0]!).flatMap(({ name }) => (requests.has(name) ? name : []));
    const suits = framework.suits(group[0]!);
    let missing = group.length;
    for (const nodeInfo of nodes) {
      let copies = suits(nodeInfo) ? missing : 0;
      for (const name of copies > 0 ? names : []) {
        let lasting = nodeInfo.node!.allocatable.get(name) ?? 0n;
        for (const { pod } of nodeInfo.podInfos) if (!this.#willEnd(pod)) lasting -= pod.shape.requests.get(name) ?? 0n;
        copies = Math.min(copies, Math.max(0, Number(lasting / requests.get(name)!)));
      }
      if ((missing -= copies) === 0) return true;
    }
    return false;
  }
}

/** The pods that have to end, soonest first by their limits, for these to be within their queues' caps. */
export function quotaBlockers(planner: Planner, pods: readonly Pod[]): Pod[] | undefined {
  const { quotas, timeLimits } = planner.cache;
  if (timeLimits.limited.size === 0) return undefined;
  const limits = quotas.excess(pods).map((excess) => ({ ...excess, short: excess.short }));
  const eases = (pod: Pod, { queue, resource }: Excess): boolean =>
    (resource === 'pods' || queue.counted(pod.shape.requests).has(resource)) &&
    quotas.usage.routeOf(pod).chain.includes(queue);
  const ends = [...timeLimits.limited.values()]
    .flatMap(({ pod }) => (limits.some((limit) => eases(pod, limit)) ? { pod, at: timeLimits.goneBy(pod) } : []))
    .sort((a, b) => a.at - b.at || olderFirst(a.pod, b.pod));
  const blockers: Pod[] = [];
  for (const { pod } of ends) {
    const eased = limits.filter((limit) => limit.short > 0n && eases(pod, limit));
    for (const limit of eased)
      limit.short -= limit.resource === 'pods' ? 1n : amountOf(limit.queue.counted(pod.shape.requests), limit.resource);
    if (eased.length > 0) blockers.push(pod);
  }
  return limits.every(({ short }) => short <= 0n) ? blockers : undefined;
}
