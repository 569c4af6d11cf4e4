// Prices nodes by how much of their accelerators is wanted by pods that cannot go just anywhere.
import type { Cache } from '../../cache/cache.js';
import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import { compareText } from '../../model/intern.js';
import type { Shape } from '../../model/types.js';
import { NodeCache } from './node-cache.js';
import type { NodeRules } from './node-rules.js';
import type { MixDemand } from './packing-mix.js';

/** How many sets of node rules are priced, the most wanted first. Each is one bit of a node's kind. */
const MOST_RULES = 24;
const HIGHEST_PRICE = 60;
/** Rules that shut out less than this share of the accelerators count for less, down to nothing. */
const SLIGHT = 0.1;

/** Nodes are of one kind if the same rules admit them. */
interface Kinds {
  readonly column: Pointer;
  /** For each kind, a bit for each set of rules that admits it. */
  readonly admitted: readonly number[];
  /** The accelerators that each set of rules can reach. */
  readonly reach: readonly number[];
}

export interface Prices {
  readonly kinds: Pointer;
  readonly prices: Pointer;
}

export class Pricer {
  readonly #cache: Cache;
  readonly #nodeRules: NodeRules;
  readonly #kinds: NodeCache<Kinds>;

  constructor(cache: Cache, nodeRules: NodeRules) {
    this.#cache = cache;
    this.#nodeRules = nodeRules;
    this.#kinds = new NodeCache(cache);
  }

  /** Good until a node changes. */
  price(arena: Arena, accelerator: string, demand: MixDemand, supply: number): Prices {
    const wanted = [...demand.byRules]
      .sort(([aKey, a], [bKey, b]) => Number(b.amount - a.amount) || compareText(aKey, bKey))
      .slice(0, MOST_RULES)
      .sort(([a], [b]) => compareText(a, b));
    const { column, admitted, reach } = this.#kinds.get(`${accelerator} ${wanted.map(([key]) => key).join()}`, (own) =>
      this.#sort(
        own,
        accelerator,
        wanted.map(([, { shape }]) => shape),
      ),
    );
    const pressures = wanted.map(([, { amount }], index) => {
      const insistence = Math.min((1 - reach[index]! / supply) / SLIGHT, 1);
      return Math.min(Number(amount) / reach[index]!, 1) * insistence;
    });
    const loads = admitted.map((bits) => pressures.reduce((sum, each, index) => sum + ((bits >> index) & 1) * each, 0));
    const highest = loads.reduce((most, load) => Math.max(most, load), 1);
    return { kinds: column, prices: arena.words(loads.map((load) => Math.ceil((HIGHEST_PRICE * load) / highest))) };
  }

  #sort(arena: Arena, accelerator: string, shapes: readonly Shape[]): Kinds {
    const { engine, nodes, ledger } = this.#cache;
    const masks = shapes.map((shape) => this.#nodeRules.included(shape, true, true, []));
    const column = arena.table(engine.count);
    const totals = ledger.account(accelerator).total.column.at >> 3;
    const { u8, i32, f64 } = engine.heap;
    const ids = new Map([[0, 0]]);
    const reach = masks.map(() => 0);
    for (const { slot } of nodes.ordered) {
      const total = f64[totals + slot]!;
      let bits = 0;
      for (let index = 0; total > 0 && index < masks.length; index++) {
        if (u8[masks[index]! + slot] !== 0) continue;
        bits |= 1 << index;
        reach[index]! += total;
      }
      if (!ids.has(bits)) ids.set(bits, ids.size);
      i32[(column >> 2) + slot] = ids.get(bits)!;
    }
    return { column, admitted: [...ids.keys()], reach };
  }
}
