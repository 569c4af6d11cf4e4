import { ABSENT } from '../../cache/nodes.js';
import type { Pod, Shape } from '../../model/types.js';
import { hasClaims } from '../../model/pod-claims.js';
import type { Planner } from '../planner.js';
import { RESOLVABLE } from '../plugins/codes.js';
import type { SearchContext } from './scenario.js';

/** kube-scheduler's words for why preemption does not help a lone pod, which follow its count of nodes. */
export class PreemptionMessages {
  readonly #planner: Planner;
  /** For shapes that only a change to a node can affect. */
  readonly #known = new WeakMap<Shape, { readonly key: string; readonly nodes: number }>();

  constructor(planner: Planner) {
    this.#planner = planner;
  }

  /** With no `examined`, the pod may not preempt. */
  tailFor(pod: Pod, examined: SearchContext['examined'] | undefined): string {
    const head = ` ${hasClaims(pod) ? 'still not schedulable' : 'no new claims to deallocate'}, preemption:`;
    if (!examined) return `${head} not eligible due to preemptionPolicy=Never.`;
    const nodes = this.#planner.cache.nodes.ordered.length;
    const helpful = this.#helpfulNodes(pod);
    const counts = new Map([['Preemption is not helpful for scheduling', nodes - helpful]]);
    let withoutVictims = helpful;
    for (const lacking of examined.values()) {
      if (lacking.length > 0) withoutVictims--;
      for (const name of lacking) {
        const reason = name === 'pods' ? 'Too many pods' : `Insufficient ${name}`;
        counts.set(reason, (counts.get(reason) ?? 0) + 1);
      }
    }
    counts.set('No preemption victims found for incoming pod', withoutVictims);
    const entries = [...counts].flatMap(([reason, count]) => (count > 0 ? `${count} ${reason}` : []));
    return `${head} 0/${nodes} nodes are available: ${entries.sort().join(', ')}.`;
  }

  /** How many nodes would take the pod if they were empty. */
  #helpfulNodes(pod: Pod): number {
    const { cache, framework } = this.#planner;
    const { engine, ledger, nodes } = cache;
    const key = framework.isConstrained(pod) ? undefined : `${nodes.version} ${pod.schedulerName}`;
    const known = this.#known.get(pod.shape);
    if (known && known.key === key) return known.nodes;

    const helps = Uint8Array.from({ length: ABSENT + 1 }, (_, code) => Number(code === 0 || RESOLVABLE.has(code)));
    const terms = framework.fitTerms(pod).map(({ name, amount }) => ({
      totals: ledger.account(name).total.column.at >> 3,
      amount: Number(amount),
    }));
    const count = engine.withArena((arena) => {
      const codes = framework.codes(arena, pod, framework.states(pod), 0);
      const { u8, f64 } = engine.heap;
      let count = 0;
      for (const { slot } of nodes.ordered)
        if (helps[u8[codes + slot]!] && terms.every(({ totals, amount }) => f64[totals + slot]! >= amount)) count++;
      return count;
    });
    if (key) this.#known.set(pod.shape, { key, nodes: count });
    return count;
  }
}
