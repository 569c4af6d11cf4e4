// Node selectors as masks. A requirement is judged once for each value of its label, not once for each node.
import type { Cluster } from '../../cluster/cluster.js';
import { NODE_NAME } from '../../cluster/sites.js';
import type { Pointer } from '../../engine/kernels.js';
import { accepts } from '../../model/selector.js';
import type { NodeTerm, Requirement, Selector } from '../../model/types.js';

function gateRequirement(
  { engine, sites }: Cluster,
  verdicts: Pointer,
  key: string,
  requirement: Requirement,
  code: number,
): void {
  const { column, ids } = sites.dimension(key);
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
    engine.kernels.gate(verdicts, engine.count, column.at, table, wanted, wanted, code, missingCode);
  });
}

export function gateSelector(cluster: Cluster, verdicts: Pointer, selector: Selector, code: number): void {
  for (const requirement of selector) gateRequirement(cluster, verdicts, requirement.key, requirement, code);
}

/** Fails the nodes that match none of the terms. */
export function gateTerms(
  cluster: Cluster,
  verdicts: Pointer,
  terms: readonly NodeTerm[] | undefined,
  code: number,
): void {
  if (!terms) return;
  const { engine } = cluster;
  engine.withArena((arena) => {
    const any = arena.mask(code);
    const one = arena.mask();
    for (const { labels, fields } of terms) {
      if (labels.length + fields.length === 0) continue;
      engine.kernels.fill(one, 0, engine.count);
      gateSelector(cluster, one, labels, code);
      for (const requirement of fields) gateRequirement(cluster, one, NODE_NAME, requirement, code);
      engine.kernels.either(any, one, engine.count);
    }
    engine.kernels.merge(verdicts, any, engine.count, code);
  });
}
