import { type Reach, reaches } from '../../model/claims/reach.js';
import type { Node, NodeTerm, Requirement } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';

const NAME = 'metadata.name';

const anchorOf = ({ labels, fields }: NodeTerm): Requirement | undefined => {
  const listed = [...fields, ...labels].filter(({ operator }) => operator === 'In');
  return listed.find(({ key }) => key === NAME || key.endsWith('hostname')) ?? listed[0];
};

/** Finds the things of a storage class that a node can reach, without visiting those of every other node. */
export class ReachIndex<T extends { readonly className: string; readonly reach: Reach }> {
  /** By class, then by the label and value of an anchor. What has no anchor is under the empty label. */
  readonly #filed = new Map<string, Map<string, MultiMap<string, T>>>();

  file(thing: T, sign: 1 | -1): void {
    const { className, reach } = thing;
    const byLabel = this.#filed.get(className) ?? new Map<string, MultiMap<string, T>>();
    for (const anchor of reach?.map(anchorOf) ?? [undefined]) {
      const { key, values } = anchor ?? { key: '', values: [''] };
      const byValue = byLabel.get(key) ?? new MultiMap<string, T>();
      for (const value of values) byValue.file(value, thing, sign);
      if (byValue.size > 0) byLabel.set(key, byValue);
      else byLabel.delete(key);
    }
    if (byLabel.size > 0) this.#filed.set(className, byLabel);
    else this.#filed.delete(className);
  }

  /** The first in `order` of those that the node reaches and `accepts` passes. */
  best(className: string, node: Node, accepts: (thing: T) => boolean, order: (a: T, b: T) => number): T | undefined {
    let best: T | undefined;
    for (const [key, byValue] of this.#filed.get(className) ?? []) {
      const value = key === '' ? '' : key === NAME ? node.name : node.labels.get(key);
      for (const thing of (value === undefined ? undefined : byValue.get(value)) ?? [])
        if ((!best || order(thing, best) < 0) && accepts(thing) && reaches(thing.reach, node)) best = thing;
    }
    return best;
  }
}
