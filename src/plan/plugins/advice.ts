import type { Cache } from '../../cache/cache.js';
import { KEY_SCALE } from '../../engine/score-request.js';
import type { Pod } from '../../model/types.js';
import type { PreFilterState, Plugin } from './plugin.js';
import { CODE } from './codes.js';

/** What the HTTP extenders said of the pods that they manage. This is the slow path: it visits nodes by name. */
export class AdvicePlugin implements Plugin {
  /** By pod UID: the nodes that were accepted, with what to add to each one's score. */
  readonly scores = new Map<string, ReadonlyMap<string, number>>();
  readonly #cache: Cache;

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  preFilter(pod: Pod): PreFilterState | undefined {
    const scores = this.scores.size > 0 ? this.scores.get(pod.uid) : undefined;
    if (!scores) return undefined;
    const { engine, nodes } = this.#cache;
    const accepted = [...scores].flatMap(([name, score]) =>
      nodes.named(name)?.node ? [{ slot: nodes.named(name)!.slot, score }] : [],
    );
    return {
      exclude(codes, arena) {
        const mask = arena.mask(CODE.extender);
        for (const { slot } of accepted) engine.heap.u8[mask + slot] = 0;
        engine.kernels.merge(codes, mask, engine.count, CODE.extender);
      },
      score(keys, feasible) {
        const { u8, f64 } = engine.heap;
        // A key must stay above zero, so negative scores lift the others instead.
        const least = accepted.reduce((low, { score }) => Math.min(low, score), 0);
        for (const { slot, score } of accepted)
          if (u8[feasible + slot] === 0) f64[(keys >> 3) + slot]! += Math.round(score - least) * KEY_SCALE;
      },
    };
  }
}
