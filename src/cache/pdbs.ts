import { type Budget, parseBudget } from '../model/budget.js';
import { NONE } from '../model/raw.js';
import { matches } from '../model/selector.js';
import type { Pod } from '../model/types.js';
import { MultiMap } from '../util/multimap.js';
import { Store } from './store.js';

/** The PodDisruptionBudgets. */
export class Pdbs {
  readonly store = new Store<Budget>('disruptionBudget', {
    parse: parseBudget,
    changed: (after, before) => {
      if (before) this.#byNamespace.file(before.namespace, before, -1);
      if (after?.selector) this.#byNamespace.file(after.namespace, after, 1);
    },
  });
  readonly #byNamespace = new MultiMap<string, Budget>();
  /** Evictions that this version of a budget's status does not show yet. */
  readonly #spent = new WeakMap<Budget, number>();

  /** The budgets that evicting this pod would draw on. */
  covering(pod: Pod): readonly Budget[] {
    const budgets = this.#byNamespace.get(pod.namespace);
    if (!budgets) return NONE;
    return [...budgets].filter(({ selector, disrupted }) => matches(selector!, pod.labels) && !disrupted.has(pod.name));
  }

  allowed(budget: Budget): number {
    return budget.allowed - (this.#spent.get(budget) ?? 0);
  }

  spend(pod: Pod, sign: 1 | -1): void {
    for (const budget of this.covering(pod)) this.#spent.set(budget, (this.#spent.get(budget) ?? 0) + sign);
  }
}
