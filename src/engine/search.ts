// Writes a packing problem for the gang-fit kernel. assembly/gang-fit.ts holds the same offsets.
import type { Arena } from './arena.js';
import type { Engine } from './engine.js';
import type { FitTerm } from './score-request.js';
import type { Call, Pointer } from './kernels.js';

export const SEARCH = { found: 1, impossible: 0, cutShort: -1 } as const;

/** One search's budget, as shapes times resources summed over the fillings tried: some tens of milliseconds. */
const EFFORT = 6_000_000;

export interface Demand {
  readonly codes: Pointer;
  readonly fit: readonly FitTerm[];
  readonly wanted: number;
  /** How many of this shape may share a node. */
  readonly limit: number;
}

export interface Search {
  /** Returns one of SEARCH. */
  readonly call: Call;
  /** For each demand, the node of each of its members. Good once the call has found a packing. */
  read(): number[][];
}

/** Returns a function that sets up the search on a list of nodes. The searches may run side by side. */
export function writeProblem(
  engine: Engine,
  arena: Arena,
  demands: readonly Demand[],
): (nodes: readonly number[]) => Search {
  const columns = [...new Set(demands.flatMap(({ fit }) => fit.map(({ free }) => free)))];
  const amounts = arena.filled(demands.length * columns.length * 8);
  demands.forEach(({ fit }, shape) => {
    for (const { free, amount } of fit)
      engine.heap.i64[(amounts >> 3) + shape * columns.length + columns.indexOf(free)] = amount;
  });
  const problem = arena.words([
    demands.length,
    columns.length,
    arena.words(columns.map(({ at }) => at)),
    arena.words(demands.map(({ codes }) => codes)),
    arena.words(demands.map(({ wanted }) => wanted)),
    arena.words(demands.map(({ limit }) => limit)),
    amounts,
  ]);
  const steps = Math.ceil(EFFORT / (demands.length * (columns.length + 1)));

  return (nodes) => {
    const counts = arena.bytes(nodes.length * demands.length * 4);
    const scratch = arena.bytes(engine.kernels.searchScratchBytes(problem, nodes.length));
    const copies = (index: number, shape: number): number =>
      engine.heap.i32[(counts >> 2) + index * demands.length + shape]!;
    return {
      call: ['searchInto', counts, problem, arena.words(nodes), nodes.length, scratch, steps + nodes.length],
      read: () =>
        demands.map((_, shape) => nodes.flatMap((node, index) => Array<number>(copies(index, shape)).fill(node))),
    };
  };
}
