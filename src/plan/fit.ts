import type { Cluster } from '../cluster/cluster.js';
import type { Site } from '../cluster/sites.js';
import type { Arena } from '../engine/arena.js';
import type { Pointer } from '../engine/kernels.js';
import { type Demand, SEARCH, writeProblem } from '../engine/search.js';
import type { Pod } from '../model/types.js';
import { hasClaims } from './claims/claim-planner.js';
import type { Greedy } from './greedy.js';
import type { Judge } from './judge.js';
import { groupAlike, hardestFirst } from './order.js';
import type { Seat, Trial } from './trial.js';

/** `cut-short` means that a bound ended the search, so a fit may exist. */
export type Fit = 'fits' | 'impossible' | 'cut-short';

export type Packing = Seat[] | Exclude<Fit, 'fits'>;

export const MAX_SEARCH_KINDS = 256;
const MAX_SEARCH_CELLS = 4_000_000;
/** For backtracking, in nodes visited. A pass costs about 1,000 more than its nodes. */
const BACKTRACK_VISITS = 8_000_000;
const HOSTNAME = 'kubernetes.io/hostname';

/** Seats all of a set of pods or none: greedily if that works, and otherwise by a bounded search. */
export class Fitter {
  readonly #cluster: Cluster;
  readonly #judge: Judge;
  readonly #greedy: Greedy;

  constructor(cluster: Cluster, judge: Judge, greedy: Greedy) {
    this.#cluster = cluster;
    this.#judge = judge;
    this.#greedy = greedy;
  }

  /** Unless they fit, the trial is left as it was. `within` is a mask of nodes, or 0 for all. */
  fit(trial: Trial, pods: readonly Pod[], within: Pointer = 0): Fit {
    const { claims } = this.#judge;
    const before = trial.seats.length;
    let groups = this.kindsOf(pods);
    let ordered = groups.length === 1 ? groups[0]! : groups.flat();
    if (this.#greedy.place(trial, ordered, within).length === 0) return 'fits';
    trial.undo(before);
    if (pods.length === 1 || (groups.length === 1 && greedyIsExact(pods[0]!) && !this.#hasHiddenRules(pods[0]!)))
      return 'impossible';

    const claimDevices = groups.filter(([pod]) => pod!.deviceClaims.length > 0).length > 1;
    if (claimDevices) {
      groups = claims.choosiestFirst(groups);
      ordered = groups.flat();
      if (this.#greedy.place(trial, ordered, within).length === 0) return 'fits';
      trial.undo(before);
    }

    trial.charge();
    const packing = this.#cluster.engine.withArena((arena) => this.#search(arena, groups, within));
    if (packing === 'impossible') return packing;
    if (packing !== 'cut-short' && this.seatAt(trial, packing)) return 'fits';
    if (!claimDevices && !pods.some((pod) => this.#judge.isConstrained(pod))) return 'cut-short';
    const inOrder = this.#backtrack(trial, [ordered], within);
    return inOrder === 'impossible' &&
      groups.length > 1 &&
      groups.some(([pod]) => dependsOnOrder(pod!) || hasClaims(pod!) || this.#judge.dependsOnOwners(pod!))
      ? this.#backtrack(trial, groups, within)
      : inOrder;
  }

  /** Groups of pods that can stand in for one another, hardest first. */
  kindsOf(pods: readonly Pod[]): Pod[][] {
    return hardestFirst(this.#judge.claims.split(groupAlike(pods)));
  }

  /** Seats pods on the nodes given, if every rule allows it in some order that a greedy pass finds. */
  seatAt(trial: Trial, seats: readonly Seat[]): boolean {
    const before = trial.seats.length;
    for (let left = seats; left.length > 0;) {
      const refused = left.filter(({ pod, site }) => {
        trial.charge();
        const allowed = this.#judge.allows(pod, site);
        if (allowed) trial.add(pod, site);
        return !allowed;
      });
      if (refused.length === left.length) {
        trial.undo(before);
        return false;
      }
      left = refused;
    }
    return true;
  }

  /** What the gang-fit kernel needs to know of each group of alike pods. It asks less than the rules do, never more. */
  demands(arena: Arena, groups: readonly (readonly Pod[])[], within: Pointer): Demand[] {
    return groups.map((group) => ({
      verdicts: this.#judge.relaxedVerdicts(arena, group[0]!, within),
      fit: this.#judge.allFitTerms(group[0]!),
      wanted: group.length,
      limit: this.#keepToOwnNodes(group) ? 1 : group.length,
    }));
  }

  /** Runs the gang-fit kernel on the nodes in these slots. There is one demand for each group. */
  pack(
    arena: Arena,
    groups: readonly (readonly Pod[])[],
    demands: readonly Demand[],
    slots: readonly number[],
  ): Packing {
    const { engine, sites } = this.#cluster;
    const search = writeProblem(engine, arena, demands)(slots);
    const [result] = engine.runHere([search.call]);
    if (result !== SEARCH.found) return result === SEARCH.impossible ? 'impossible' : 'cut-short';
    return search
      .read()
      .flatMap((chosen, kind) => chosen.map((slot, index) => ({ pod: groups[kind]![index]!, site: sites.at(slot) })));
  }

  /** Whether rules that its shape does not show may tie it to other members. */
  #hasHiddenRules(pod: Pod): boolean {
    return this.#judge.claims.isEntangled(pod) || this.#judge.dependsOnOwners(pod);
  }

  #keepToOwnNodes(group: readonly Pod[]): boolean {
    const { ports, podAffinity } = group[0]!.shape;
    const { filters } = this.#cluster.profileOf(group[0]!);
    if (ports.length > 0 && filters.has('NodePorts')) return true;
    const apart = filters.has('InterPodAffinity')
      ? podAffinity.apart.filter(({ topologyKey }) => topologyKey === HOSTNAME)
      : [];
    return apart.some(({ pods }) => group.every((pod) => this.#cluster.namespaces.selects(pods, pod)));
  }

  #search(arena: Arena, groups: readonly (readonly Pod[])[], within: Pointer): Packing {
    const { engine, sites } = this.#cluster;
    if (groups.length > MAX_SEARCH_KINDS) return 'cut-short';
    const demands = this.demands(arena, groups, within);
    const useful = arena.mask(1);
    groups.forEach(([pod], index) => {
      const fits = arena.copyOf(demands[index]!.verdicts);
      engine.kernels.gateFit(fits, engine.count, this.#judge.job(arena, pod!, fits), 1);
      engine.kernels.either(useful, fits, engine.count);
    });
    const list = arena.bytes(engine.count * 4);
    const length = engine.kernels.listPassing(list, useful, sites.slotByTie.at, sites.ordered.length);
    const taken = Math.min(length, Math.floor(MAX_SEARCH_CELLS / groups.length));
    const packing = this.pack(arena, groups, demands, [...engine.heap.i32.subarray(list >> 2, (list >> 2) + taken)]);
    return packing === 'impossible' && taken < length ? 'cut-short' : packing;
  }

  /**
   * For members that constrain one another, which the kernel cannot see. Tries each node for each, best first, and
   * each way to interleave the lists.
   */
  #backtrack(trial: Trial, lists: readonly (readonly Pod[])[], within: Pointer): Fit {
    const before = trial.seats.length;
    const total = lists.reduce((sum, { length }) => sum + length, 0);
    const slots = lists.map((): number[] => []);
    const path: { list: number; below: number }[] = [];
    const failed = new Set<string>();
    let [list, below] = [0, Infinity];
    for (let passes = BACKTRACK_VISITS / (this.#cluster.engine.count + 1000); passes > 0;) {
      if (list === lists.length) {
        if (path.length === 0) return 'impossible';
        if (lists.length > 1) failed.add(slots.join(';'));
        ({ list, below } = path.pop()!);
        slots[list]!.pop();
        trial.undo(before + path.length);
      }
      trial.charge();
      const pod = lists[list]![slots[list]!.length];
      const best: { site: Site; key: number } | undefined = pod && this.#greedy.bestSite(pod, within, below);
      if (pod) passes--;
      if (!best) {
        [list, below] = [list + 1, Infinity];
        continue;
      }
      trial.add(pod!, best.site);
      slots[list]!.push(best.site.slot);
      if (path.push({ list, below: best.key }) === total) return 'fits';
      [list, below] = [failed.size > 0 && failed.has(slots.join(';')) ? lists.length : 0, Infinity];
    }
    trial.undo(before);
    return 'cut-short';
  }
}

/** Whether seating another member first can open a node to this one. */
function dependsOnOrder({ shape }: Pod): boolean {
  return shape.podAffinity.near.length > 0 || shape.spread.some(({ hard }) => hard);
}

/** With one shape, no choice of node shuts out another member, unless its rules cut across one another. */
function greedyIsExact(pod: Pod): boolean {
  const { podAffinity, spread } = pod.shape;
  const spreads = spread.filter(({ hard }) => hard);
  const wideKeys = new Set(
    [...podAffinity.apart, ...spreads].map(({ topologyKey }) => topologyKey).filter((key) => key !== HOSTNAME),
  );
  return podAffinity.near.length === 0 && spreads.length <= 1 && wideKeys.size <= 1;
}
