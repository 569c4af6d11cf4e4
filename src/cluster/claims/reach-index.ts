import { type Reach, reaches } from '../../model/claims/reach.js';
import type { Node, NodeTerm, Requirement } from '../../model/types.js';
import { Groups, tally } from './groups.js';

const NAME = 'metadata.name';

const anchorOf = ({ labels, fields }: NodeTerm): Requirement | undefined => {
  const listed = [...fields, ...labels].filter(({ operator }) => operator === 'In');
  return listed.find(({ key }) => key === NAME || key.endsWith('hostname')) ?? listed[0];
};

/** Finds the things of a storage class that a node can reach, without visiting those of every other node. */
export class ReachIndex<T extends { readonly className: string; readonly reach: Reach }> {
  readonly #sizes = new Map<string, number>();
  readonly #anchorKeys = new Map<string, number>();
  /** By class, label and value. What has no anchor is under its class alone. */
  readonly #filed = new Groups<string, T>();

  has(className: string): boolean {
    return this.#sizes.has(className);
  }

  file(thing: T, sign: 1 | -1): void {
    const { className, reach } = thing;
    tally(this.#sizes, className, sign);
    for (const anchor of reach?.map(anchorOf) ?? [undefined]) {
      if (!anchor) {
        this.#filed.file(className, thing, sign);
        continue;
      }
      tally(this.#anchorKeys, anchor.key, sign);
      for (const value of anchor.values) this.#filed.file(`${className} ${anchor.key} ${value}`, thing, sign);
    }
  }

  /** The first in `order` of those that the node reaches and `accepts` passes. */
  best(className: string, node: Node, accepts: (thing: T) => boolean, order: (a: T, b: T) => number): T | undefined {
    if (!this.has(className)) return undefined;
    let best: T | undefined;
    const visit = (shelf: string): void => {
      for (const thing of this.#filed.get(shelf) ?? [])
        if ((!best || order(thing, best) < 0) && accepts(thing) && reaches(thing.reach, node)) best = thing;
    };
    visit(className);
    for (const key of this.#anchorKeys.keys()) {
      const value = key === NAME ? node.name : node.labels.get(key);
      if (value !== undefined) visit(`${className} ${key} ${value}`);
    }
    return best;
  }
}
