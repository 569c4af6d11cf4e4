import { matches } from '../selector.js';
import type { Node, NodeTerm } from '../types.js';

/** The nodes from which a volume or device can be used. Undefined is every node. */
export type Reach = readonly NodeTerm[] | undefined;

export function reaches(reach: Reach, node: Node): boolean {
  return (
    reach?.some(
      ({ labels, fields }) =>
        labels.length + fields.length > 0 &&
        matches(labels, node.labels) &&
        fields.every(({ operator, values }) => values.includes(node.name) === (operator === 'In')),
    ) ?? true
  );
}
