import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import type { Arena } from '../engine/arena.js';
import type { Pointer } from '../engine/kernels.js';
import { type Demand, SEARCH, writeProblem } from '../engine/search.js';
import type { Pod } from '../model/types.js';
import { hasClaims } from '../model/pod-claims.js';
import type { Greedy } from './greedy.js';
import type { Framework } from './framework.js';
import { groupAlike, hardestFirst } from './order.js';
import type { Placement, Transaction } from '../cache/transaction.js';

/** `cut-short` means that a bound ended the search, so a fit may exist. */
export type Fit = 'fits' | 'impossible' | 'cut-short';

export type Arrangement = Placement[] | Exclude<Fit, 'fits'>;

export const MAX_SEARCH_KINDS = 256;
const MAX_SEARCH_CELLS = 4_000_000;
/** The budget for backtracking, in nodes visited. Each pass is charged about 1,000 on top of its nodes. */
const BACKTRACK_VISITS = 8_000_000;
const HOSTNAME = 'kubernetes.io/hostname';

/** Places all of a set of pods or none: greedily if that works, and otherwise by a bounded search. */
export class Fitter {
  readonly #cache: Cache;
  readonly #framework: Framework;
  readonly #greedy: Greedy;

  constructor(cache: Cache, framework: Framework, greedy: Greedy) {
    this.#cache = cache;
    this.#framework = framework;
    this.#greedy = greedy;
  }

  /** Places the pods in the transaction, or leaves it unchanged. `within` is a mask of nodes, or 0 for all. */
  fit(tx: Transaction, pods: readonly Pod[], within: Pointer = 0): Fit {
    const { claims } = this.#framework;
    const before = tx.savepoint();
    let groups = this.kindsOf(pods);
    let ordered = groups.length === 1 ? groups[0]! : groups.flat();
    if (this.#greedy.place(tx, ordered, within).length === 0) return 'fits';
    tx.rollback(before);
    if (pods.length === 1 || (groups.length === 1 && greedyIsExact(pods[0]!) && !this.#hasHiddenRules(pods[0]!)))
      return 'impossible';

    const claimDevices = groups.filter(([pod]) => pod!.deviceClaims.length > 0).length > 1;
    if (claimDevices) {
      groups = claims.choosiestFirst(groups);
      ordered = groups.flat();
      if (this.#greedy.place(tx, ordered, within).length === 0) return 'fits';
      tx.rollback(before);
    }

    tx.flush();
    const packing = this.#cache.engine.withArena((arena) => this.#search(arena, groups, within));
    if (packing === 'impossible') return packing;
    if (packing !== 'cut-short' && this.placeAt(tx, packing)) return 'fits';
    if (!claimDevices && !pods.some((pod) => this.#framework.cards.applies(pod) || this.#framework.isConstrained(pod)))
      return 'cut-short';
    const inOrder = this.#backtrack(tx, [ordered], within);
    return inOrder === 'impossible' &&
      groups.length > 1 &&
      groups.some(
        ([pod]) =>
          dependsOnOrder(pod!) ||
          this.#framework.cards.applies(pod!) ||
          hasClaims(pod!) ||
          this.#framework.dependsOnOwners(pod!),
      )
      ? this.#backtrack(tx, groups, within)
      : inOrder;
  }

  /** Groups of pods that can stand in for one another, hardest first. */
  kindsOf(pods: readonly Pod[]): Pod[][] {
    return hardestFirst(this.#framework.claims.split(groupAlike(pods)));
  }

  /** Places pods on the nodes given, if every rule allows it in some order that a greedy pass finds. */
  placeAt(tx: Transaction, placements: readonly Placement[]): boolean {
    const before = tx.savepoint();
    for (let left = placements; left.length > 0;) {
      const refused = left.filter(({ pod, nodeInfo }) => {
        tx.flush();
        const allowed = this.#framework.allows(pod, nodeInfo);
        if (allowed) tx.place(pod, nodeInfo);
        return !allowed;
      });
      if (refused.length === left.length) {
        tx.rollback(before);
        return false;
      }
      left = refused;
    }
    return true;
  }

  /** The gang-fit kernel's input for each group of alike pods. It may allow more than the plugins do, never less. */
  demands(arena: Arena, groups: readonly (readonly Pod[])[], within: Pointer): Demand[] {
    return groups.map((group) => ({
      codes: this.#framework.relaxedCodes(arena, group[0]!, within),
      fit: this.#framework.allFitTerms(group[0]!),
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
  ): Arrangement {
    const { engine, nodes } = this.#cache;
    const search = writeProblem(engine, arena, demands)(slots);
    const [result] = engine.runHere([search.call]);
    if (result !== SEARCH.found) return result === SEARCH.impossible ? 'impossible' : 'cut-short';
    return search
      .read()
      .flatMap((chosen, kind) =>
        chosen.map((slot, index) => ({ pod: groups[kind]![index]!, nodeInfo: nodes.at(slot) })),
      );
  }

  /** Whether constraints outside the pod's shape may tie it to other members. */
  #hasHiddenRules(pod: Pod): boolean {
    return this.#framework.claims.isEntangled(pod) || this.#framework.dependsOnOwners(pod);
  }

  #keepToOwnNodes(group: readonly Pod[]): boolean {
    const { ports, podAffinity } = group[0]!.shape;
    const { filters } = this.#cache.profileOf(group[0]!);
    if (ports.length > 0 && filters.has('NodePorts')) return true;
    const apart = filters.has('InterPodAffinity')
      ? podAffinity.apart.filter(({ topologyKey }) => topologyKey === HOSTNAME)
      : [];
    return apart.some(({ pods }) => group.every((pod) => this.#cache.namespaces.selects(pods, pod)));
  }

  #search(arena: Arena, groups: readonly (readonly Pod[])[], within: Pointer): Arrangement {
    const { engine, nodes } = this.#cache;
    if (groups.length > MAX_SEARCH_KINDS) return 'cut-short';
    const demands = this.demands(arena, groups, within);
    const useful = arena.mask(1);
    groups.forEach(([pod], index) => {
      const fits = arena.copyOf(demands[index]!.codes);
      engine.kernels.filterFit(fits, engine.count, this.#framework.job(arena, pod!, fits), 1);
      engine.kernels.either(useful, fits, engine.count);
    });
    const list = arena.bytes(engine.count * 4);
    const length = engine.kernels.listPassing(list, useful, nodes.slotByTie.at, nodes.ordered.length);
    const taken = Math.min(length, Math.floor(MAX_SEARCH_CELLS / groups.length));
    const packing = this.pack(arena, groups, demands, [...engine.heap.i32.subarray(list >> 2, (list >> 2) + taken)]);
    return packing === 'impossible' && taken < length ? 'cut-short' : packing;
  }

  /**
   * For members that constrain one another, which the kernel cannot see. Tries each node for each, best first, and
   * each way to interleave the lists.
   */
  #backtrack(tx: Transaction, lists: readonly (readonly Pod[])[], within: Pointer): Fit {
    const before = tx.savepoint();
    const total = lists.reduce((sum, { length }) => sum + length, 0);
    const slots = lists.map((): number[] => []);
    const path: { list: number; below: number }[] = [];
    const failed = new Set<string>();
    let [list, below] = [0, Infinity];
    for (let passes = BACKTRACK_VISITS / (this.#cache.engine.count + 1000); passes > 0;) {
      if (list === lists.length) {
        if (path.length === 0) return 'impossible';
        if (lists.length > 1) failed.add(slots.join(';'));
        ({ list, below } = path.pop()!);
        slots[list]!.pop();
        tx.rollback(before + path.length);
      }
      tx.flush();
      const pod = lists[list]![slots[list]!.length];
      const best: { nodeInfo: NodeInfo; key: number } | undefined = pod && this.#greedy.bestNode(pod, within, below);
      if (pod) passes--;
      if (!best) {
        [list, below] = [list + 1, Infinity];
        continue;
      }
      tx.place(pod!, best.nodeInfo);
      slots[list]!.push(best.nodeInfo.slot);
      if (path.push({ list, below: best.key }) === total) return 'fits';
      [list, below] = [failed.size > 0 && failed.has(slots.join(';')) ? lists.length : 0, Infinity];
    }
    tx.rollback(before);
    return 'cut-short';
  }
}

/** Whether placing another member first can open a node to this one. */
function dependsOnOrder({ shape }: Pod): boolean {
  return shape.podAffinity.near.length > 0 || shape.spread.some(({ hard }) => hard);
}

/** Whether greedy placement of this one shape finds a fit if any exists. Interacting constraints break that. */
function greedyIsExact(pod: Pod): boolean {
  const { podAffinity, spread } = pod.shape;
  const spreads = spread.filter(({ hard }) => hard);
  const wideKeys = new Set(
    [...podAffinity.apart, ...spreads].map(({ topologyKey }) => topologyKey).filter((key) => key !== HOSTNAME),
  );
  return podAffinity.near.length === 0 && spreads.length <= 1 && wideKeys.size <= 1;
}
