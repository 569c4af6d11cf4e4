// Node selectors as masks. A requirement is judged once for each value of its label, not once for each node.
import type { Cache } from '../../cache/cache.js';
import { NODE_NAME } from '../../cache/nodes.js';
import type { Pointer } from '../../engine/kernels.js';
import { accepts } from '../../model/selector.js';
import type { NodeTerm, Requirement, Selector } from '../../model/types.js';

function filterRequirement(
  { engine, nodes }: Cache,
  codes: Pointer,
  key: string,
  requirement: Requirement,
  code: number,
): void {
  const { column, ids } = nodes.dimension(key);
  const { operator, values } = requirement;
  engine.withArena((arena) => {
    const table = arena.table(ids.size + 1);
    const { i32 } = engine.heap;
    if (operator === 'Gt' || operator === 'Lt') {
      for (const [value, id] of ids) if (accepts(requirement, value)) i32[(table >> 2) + id] = 1;
    } else {
      for (const value of values) i32[(table >> 2) + (ids.get(value) ?? 0)] = 1;
    }
    const wanted = operator === 'NotIn' || operator === 'Exists' ? 0 : 1;
    const missingCode = accepts(requirement, undefined) ? 0 : code;
    engine.kernels.filter(codes, engine.count, column.at, table, wanted, wanted, code, missingCode);
  });
}

export function filterSelector(cache: Cache, codes: Pointer, selector: Selector, code: number): void {
  for (const requirement of selector) filterRequirement(cache, codes, requirement.key, requirement, code);
}

/** Fails the nodes that match none of the terms. */
export function filterTerms(cache: Cache, codes: Pointer, terms: readonly NodeTerm[] | undefined, code: number): void {
  if (!terms) return;
  const { engine } = cache;
  engine.withArena((arena) => {
    const any = arena.mask(code);
    const one = arena.mask();
    for (const { labels, fields } of terms) {
      if (labels.length + fields.length === 0) continue;
      engine.kernels.fill(one, 0, engine.count);
      filterSelector(cache, one, labels, code);
      for (const requirement of fields) filterRequirement(cache, one, NODE_NAME, requirement, code);
      engine.kernels.either(any, one, engine.count);
    }
    engine.kernels.merge(codes, any, engine.count, code);
  });
}
