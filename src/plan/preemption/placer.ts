import TinyQueue from 'tinyqueue';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Pod } from '../../model/types.js';
import { clear } from './clearing.js';
import { cheaperFirst, type Cost, costOf } from './cost.js';
import { Shortlist } from './shortlist.js';
import { add, copiesIn } from './sizes.js';
import type { Scenario } from './scenario.js';
import type { VictimGroup } from './victims.js';

/** As in kube-scheduler, this many nodes are compared in full, and up to a tenth of a larger cluster. */
const FEWEST_COMPARED = 100;

interface Offer {
  readonly nodeInfo: NodeInfo;
  readonly groups: readonly VictimGroup[];
  readonly cost: Cost;
  /** How many placements it wins, wanted or not. */
  readonly placements: number;
  readonly version: number;
}

/** The victim index does not know whose queue ranks lowest, so in a reclaim any node might. */
const mightBeat = (topPriority: number, { groups, cost }: Offer): boolean =>
  groups.length > 0 && (topPriority === cost.topPriority || cost.queueRank > -Infinity);

/** Places pods of one shape by always taking the evictions that cost least for each placement won. */
export class Placer {
  /** The last evictions, if they won more placements than were still wanted. They may make earlier ones needless. */
  overshoot: readonly VictimGroup[] = [];
  readonly #scenario: Scenario;
  readonly #pods: readonly Pod[];
  readonly #usable: Uint8Array;
  readonly #heap = new TinyQueue<Offer>(
    [],
    (a, b) => cheaperFirst(a.cost, b.cost) || (a.nodeInfo.name < b.nodeInfo.name ? -1 : 1),
  );
  /** The newest offer for each node. Others in the heap are void. */
  readonly #offers = new Map<NodeInfo, Offer | undefined>();
  /** The placements that evicting a gang wins on each of its nodes, and in all. Good until the scenario changes. */
  readonly #gains = new Map<VictimGroup, number>();
  #placed = 0;

  /** `usable` is 0 for every node that is not among the nodes to be searched. */
  constructor(scenario: Scenario, pods: readonly Pod[], usable: Uint8Array) {
    this.#scenario = scenario;
    this.#pods = pods;
    this.#usable = usable;
  }

  get #wanted(): number {
    return this.#pods.length - this.#placed;
  }

  /** Whether all found a placement. */
  run(nodes: readonly NodeInfo[]): boolean {
    // Placing some can open nodes that a spread constraint had closed.
    for (let before = -1; this.#wanted > 0 && this.#placed > before;) {
      before = this.#placed;
      this.#pass(nodes);
      if (!this.#scenario.context.constrained) break;
    }
    return this.#wanted === 0;
  }

  #pass(nodes: readonly NodeInfo[]): void {
    const scenario = this.#scenario;
    const shortlist = new Shortlist(scenario.context, this.#pods[0]!, this.#wanted, nodes, this.#usable);
    let spare = Math.max(FEWEST_COMPARED, nodes.length / 10);
    this.#offers.clear();
    this.#gains.clear();
    for (const nodeInfo of new Set(Array.from(scenario.gone, ({ nodeInfo }) => nodeInfo))) this.#offer(nodeInfo);
    while (this.#wanted > 0) {
      const best = this.#best();
      const next = shortlist.peek();
      const look =
        next &&
        (!best ||
          best.cost.breaks > 0 ||
          next.topPriority < best.cost.topPriority ||
          (mightBeat(next.topPriority, best) &&
            (this.#offers.size < FEWEST_COMPARED || (next.harm < best.cost.harm && spare-- > 0))));
      if (look) {
        const nodeInfo = shortlist.pop();
        if (!this.#offers.has(nodeInfo)) this.#offer(nodeInfo);
      } else if (best) this.#accept(best);
      else return;
    }
  }

  /** The cheapest offer that still stands. One that other evictions may have changed is made again first. */
  #best(): Offer | undefined {
    for (let offer; (offer = this.#heap.peek());) {
      const current = this.#offers.get(offer.nodeInfo) === offer;
      if (current && (offer.version === this.#scenario.version || this.#standsAlone(offer))) return offer;
      this.#heap.pop();
      if (current) this.#offer(offer.nodeInfo);
    }
    return undefined;
  }

  #standsAlone({ groups, cost }: Offer): boolean {
    return (
      !this.#scenario.context.constrained &&
      cost.placements <= this.#wanted &&
      groups.every(({ kind, budgeted, reclaimed }) => kind === 'lone' && !budgeted && !reclaimed)
    );
  }

  #offer(nodeInfo: NodeInfo): void {
    const scenario = this.#scenario;
    const clearing = this.#usable[nodeInfo.slot] ? clear(scenario, this.#pods[this.#placed]!, nodeInfo) : undefined;
    this.#offers.set(nodeInfo, undefined);
    if (!clearing) return;
    const { groups, breaks } = clearing;
    let { placements } = clearing;
    for (const group of groups)
      if (group.kind === 'whole') placements += this.#gainOf(group) - this.#gainOn(nodeInfo, group);
    const cost = costOf(groups, breaks, Math.min(placements, this.#wanted));
    const offer = { nodeInfo, groups, cost, placements, version: scenario.version };
    this.#offers.set(nodeInfo, offer);
    this.#heap.push(offer);
  }

  #gainOf(group: VictimGroup): number {
    let gain = this.#gains.get(group);
    if (gain !== undefined) return gain;
    gain = [...group.byNode.keys()].reduce((sum, nodeInfo) => sum + this.#gainOn(nodeInfo, group), 0);
    this.#gains.set(group, gain);
    return gain;
  }

  #gainOn(nodeInfo: NodeInfo, group: VictimGroup): number {
    if (!this.#usable[nodeInfo.slot]) return 0;
    const scenario = this.#scenario;
    const room = scenario.room(nodeInfo).slice();
    for (const victim of group.byNode.get(nodeInfo)!) if (!scenario.gone.has(victim)) add(room, victim.size, 1);
    return Math.min(this.#pods.length, copiesIn(room, scenario.context.sizes.of(this.#pods[0]!)));
  }

  #accept({ nodeInfo, groups, placements }: Offer): void {
    const scenario = this.#scenario;
    if (groups.length > 0) this.overshoot = placements > this.#wanted && scenario.taken.size > 0 ? groups : [];
    const freed = [nodeInfo];
    for (const group of groups) {
      scenario.take(group);
      if (group.kind === 'whole') for (const other of group.byNode.keys()) if (other !== nodeInfo) freed.push(other);
    }
    const before = this.#placed;
    for (const one of freed) {
      while (this.#wanted > 0 && this.#usable[one.slot] && scenario.fits(this.#pods[this.#placed]!, one))
        scenario.place(this.#pods[this.#placed++]!, one);
    }
    if (this.#gains.size > 0) this.#gains.clear();
    if (this.#placed === before) this.#offers.set(nodeInfo, undefined);
    else if (this.#wanted > 0) for (const one of freed) this.#offer(one);
  }
}
