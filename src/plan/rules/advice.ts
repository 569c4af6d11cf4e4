import type { Cluster } from '../../cluster/cluster.js';
import { KEY_SCALE } from '../../engine/job.js';
import type { Pod } from '../../model/types.js';
import type { Bearing, Rule } from './rule.js';
import { VERDICT } from './verdicts.js';

/** What the HTTP extenders said of the pods that they manage. This is the slow path: it visits nodes by name. */
export class AdviceRule implements Rule {
  /** By pod UID: the nodes that were accepted, with what to add to each one's score. */
  readonly scores = new Map<string, ReadonlyMap<string, number>>();
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  bearingOn(pod: Pod): Bearing | undefined {
    const scores = this.scores.size > 0 ? this.scores.get(pod.uid) : undefined;
    if (!scores) return undefined;
    const { engine, sites } = this.#cluster;
    const accepted = [...scores].flatMap(([name, score]) =>
      sites.named(name)?.node ? [{ slot: sites.named(name)!.slot, score }] : [],
    );
    return {
      exclude(verdicts, arena) {
        const mask = arena.mask(VERDICT.extender);
        for (const { slot } of accepted) engine.heap.u8[mask + slot] = 0;
        engine.kernels.merge(verdicts, mask, engine.count, VERDICT.extender);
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
