import TinyQueue from 'tinyqueue';
import type { Site } from '../../cluster/sites.js';
import type { Pod } from '../../model/types.js';
import { RESOLVABLE } from '../rules/verdicts.js';
import { harmOf } from './cost.js';
import type { Scene } from './stage.js';
import { descending } from './victims.js';

/** By slot: 1 where the pod could go once some pods had left. Evictions never help with volumes or devices. */
export function usableNodes({ planner: { cluster, judge } }: Scene, pod: Pod): Uint8Array {
  const { engine } = cluster;
  const helps = new Uint8Array(256);
  for (const verdict of [0, ...RESOLVABLE]) helps[verdict] = 1;
  const usable = engine.withArena((arena) => {
    const verdicts = judge.verdicts(arena, pod, judge.bearings(pod), 0);
    return engine.heap.u8.slice(verdicts, verdicts + engine.count);
  });
  for (let slot = 0; slot < usable.length; slot++) usable[slot] = helps[usable[slot]!]!;
  return usable;
}

/** The nodes on which evictions might seat a pod, in the order of what the survey says that would cost at least. */
export class Shortlist {
  readonly #sites: readonly Site[];
  /** By index in `#sites`. */
  readonly #priority: Float64Array;
  readonly #harm: Float64Array;
  readonly #heap: TinyQueue<number>;

  /** `sites` are in order of name. */
  constructor(scene: Scene, pod: Pod, wanted: number, sites: readonly Site[], usable: Uint8Array) {
    const { survey, sizes, unit, victims, planner } = scene;
    const { i32, f64 } = planner.cluster.engine.heap;
    this.#sites = sites;
    const priority = (this.#priority = new Float64Array(sites.length));
    const harm = (this.#harm = new Float64Array(sites.length));
    // First the fewest victims for each seat, which the scarcest resource decides. Infinity rules a node out.
    sizes.of(pod).forEach((amount, resource) => {
      if (amount === 0) return;
      const { free, total } = sizes.accounts[resource]!;
      const [freeAt, totalAt] = [free.at >> 2, total.column.at >> 3];
      // Asked for only once a node is large enough, so that made-up resources cost no memory.
      let largest: readonly number[] | undefined;
      for (let at = 0; at < sites.length; at++) {
        const { slot } = sites[at]!;
        const room = (i32[freeAt + 2 * slot]! >>> 0) + i32[freeAt + 2 * slot + 1]! * 2 ** 32;
        if (room >= amount) continue;
        const each = f64[totalAt + slot]! < amount ? 0 : (largest ??= survey.largest(sizes.names[resource]!))[slot]!;
        const count = Math.ceil((amount - room) / each);
        const perSeat = each > 0 ? count / Math.min(wanted, Math.floor((room + count * each) / amount)) : Infinity;
        if (perSeat > harm[at]!) harm[at] = perSeat;
      }
    });

    const ceiling = victims.grounds.includes('reclaim') ? Infinity : unit.priority;
    const listed: number[] = [];
    for (let at = 0; at < sites.length; at++) {
      const { slot } = sites[at]!;
      const [perSeat, lowest, lightest] = [harm[at]!, survey.lowest[slot]!, survey.lightest[slot]!];
      if (usable[slot] === 0 || perSeat === Infinity || (perSeat > 0 && lowest >= ceiling)) continue;
      priority[at] = perSeat === 0 ? -Infinity : lowest;
      harm[at] = perSeat === 0 || lightest === 0 ? 0 : Math.max(perSeat, lightest / wanted) * harmOf(1, lowest);
      listed.push(at);
    }
    this.#heap = new TinyQueue(
      listed,
      (a, b) => descending(priority[b]!, priority[a]!) || harm[a]! - harm[b]! || a - b,
    );
  }

  /** The estimate for the next node. */
  peek(): { readonly topPriority: number; readonly harm: number } | undefined {
    const at = this.#heap.peek();
    return at === undefined ? undefined : { topPriority: this.#priority[at]!, harm: this.#harm[at]! };
  }

  pop(): Site {
    return this.#sites[this.#heap.pop()!]!;
  }
}
