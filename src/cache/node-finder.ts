import type { Node, Selector } from '../model/types.js';
import type { NodeInfo } from './nodes.js';

/** Narrows down the nodes that a pattern or a selector could match, so that thousands need not each scan them all. */
export class NodeFinder {
  readonly #nodes: readonly Node[];
  readonly #byLabel = new Map<string, Map<string | undefined, Node[]>>();

  /** The nodes are in order of name. */
  constructor(nodes: readonly NodeInfo[]) {
    this.#nodes = nodes.map(({ node }) => node!);
  }

  withPrefix(prefix: string): readonly Node[] {
    return this.#nodes.slice(this.#countBefore(prefix), this.#countBefore(`${prefix}\uffff`));
  }

  mayMatch(selector: Selector): readonly Node[] {
    const listed = selector.find(({ operator }) => operator === 'In');
    return listed ? listed.values.flatMap((value) => this.#index(listed.key).get(value) ?? []) : this.#nodes;
  }

  #countBefore(name: string): number {
    let [low, high] = [0, this.#nodes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#nodes[middle]!.name < name) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #index(key: string): Map<string | undefined, Node[]> {
    let index = this.#byLabel.get(key);
    if (index) return index;
    this.#byLabel.set(key, (index = new Map<string | undefined, Node[]>()));
    for (const node of this.#nodes) {
      const value = node.labels.get(key);
      if (index.has(value)) index.get(value)!.push(node);
      else index.set(value, [node]);
    }
    return index;
  }
}
