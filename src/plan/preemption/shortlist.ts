import type { NodeInfo } from '../../cache/nodes.js';
import { lastStartOn } from '../../model/node.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { RESOLVABLE } from '../plugins/codes.js';
import { harmOf } from './cost.js';
import { readAmount } from './sizes.js';
import type { SearchContext } from './scenario.js';
import { type Ladder, RUNG } from './victim-index.js';
import { descending } from './victims.js';

/** By slot: 1 where the pod could go once some pods had left. Evictions never help with volumes. */
export function usableNodes({ planner: { cache, framework } }: SearchContext, pod: Pod): Uint8Array {
  const { engine } = cache;
  const helps = new Uint8Array(256);
  for (const code of [0, ...RESOLVABLE]) helps[code] = 1;
  const usable = engine.withArena((arena) => {
    const codes = framework.codes(arena, pod, framework.states(pod), 0);
    return engine.heap.u8.slice(codes, codes + engine.count);
  });
  for (let slot = 0; slot < usable.length; slot++) usable[slot] = helps[usable[slot]!]!;
  // Maintenance may be too near by the time that the victims have left.
  for (const { slot, node, podInfos } of cache.nodes.dueForMaintenance) {
    const graceMs = podInfos.reduce((most, other) => Math.max(most, other.pod.lifetime.graceMs), 0);
    if (cache.clock.now() + graceMs > lastStartOn(node!, pod.shape)) usable[slot] = 0;
  }
  return usable;
}

/** The nodes on which evictions might make room for a pod, by the least that the victim index says they would cost. */
export class Shortlist {
  readonly #nodes: readonly NodeInfo[];
  /** By index in `#nodes`. */
  readonly #priority: Float64Array;
  readonly #harm: Float64Array;
  /** Indexes by priority, the lowest last. */
  readonly #tiers: number[][];
  #tier: number[] = [];

  /** `nodes` are in order of name. */
  constructor(context: SearchContext, pod: Pod, wanted: number, nodes: readonly NodeInfo[], usable: Uint8Array) {
    const { victimIndex, sizes, unit, victims, planner, examined } = context;
    const { i32, f64 } = planner.cache.engine.heap;
    this.#nodes = nodes;
    const priority = (this.#priority = new Float64Array(nodes.length).fill(-Infinity));
    const harm = (this.#harm = new Float64Array(nodes.length));
    const slots = new Int32Array(nodes.length);
    for (let at = 0; at < nodes.length; at++) slots[at] = nodes[at]!.slot;
    const ceiling = victims.grounds.includes('reclaim') ? Infinity : unit.priority;
    // The scarcest resource decides. A priority of Infinity rules a node out.
    sizes.of(pod).forEach((amount, resource) => {
      const { free, total } = sizes.accounts[resource]!;
      const [freeAt, totalAt] = [free.at >> 3, total.column.at >> 3];
      // Asked for only once a node is large enough, so that made-up resources cost no memory.
      let ladders: readonly Ladder[] | undefined;
      for (let at = 0; at < slots.length; at++) {
        const slot = slots[at]!;
        const room = readAmount(i32, freeAt + slot);
        if (room >= amount) continue;
        const ladder =
          f64[totalAt + slot]! < amount ? NONE : (ladders ??= victimIndex.ladders(sizes.names[resource]!))[slot]!;
        let rung = 0;
        while (rung < ladder.length && room + ladder[rung + 1]! < amount) rung += RUNG;
        const needed = rung < ladder.length ? ladder[rung]! : Infinity;
        priority[at] = Math.max(priority[at]!, needed);
        if (needed >= ceiling) {
          // A lone pod's message counts the nodes whose victims would not be enough.
          if (unit.kind === 'lone' && usable[slot] && ladder.length > 0 && ladder[0]! < ceiling)
            examined.set(nodes[at]!, [sizes.names[resource]!]);
          continue;
        }
        const largest = ladder[rung + 2]!;
        const count = Math.ceil((amount - room) / largest);
        const placements = Math.min(wanted, Math.floor((room + count * largest) / amount));
        harm[at] = Math.max(harm[at]!, harmOf(count, ladder[rung]! + (count - 1) * ladder[0]!) / placements);
      }
    });

    const tiers = new Map<number, number[]>();
    for (let at = 0; at < slots.length; at++) {
      const slot = slots[at]!;
      if (usable[slot] === 0 || priority[at]! >= ceiling) continue;
      const lightest = victimIndex.lightest[slot]!;
      if (lightest === 0) harm[at] = 0;
      else if (lightest > 1 && harm[at]! > 0)
        harm[at] = Math.max(harm[at]!, (lightest / wanted) * harmOf(1, priority[at]!));
      const tier = tiers.get(priority[at]!);
      if (tier) tier.push(at);
      else tiers.set(priority[at]!, [at]);
    }
    this.#tiers = [...tiers].sort(([a], [b]) => descending(a, b)).map(([, tier]) => tier);
  }

  /** The estimate for the next node. */
  peek(): { readonly topPriority: number; readonly harm: number } | undefined {
    const at = this.#lowestTier().at(-1);
    return at === undefined ? undefined : { topPriority: this.#priority[at]!, harm: this.#harm[at]! };
  }

  pop(): NodeInfo {
    return this.#nodes[this.#lowestTier().pop()!]!;
  }

  /** Cheapest last. Most tiers are never reached, and so never sorted. */
  #lowestTier(): number[] {
    const harm = this.#harm;
    if (this.#tier.length === 0) this.#tier = this.#tiers.pop()?.sort((a, b) => harm[b]! - harm[a]! || b - a) ?? [];
    return this.#tier;
  }
}
