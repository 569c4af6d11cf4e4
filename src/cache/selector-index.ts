import type { Labels, Requirement, Selector } from '../model/types.js';
import { MultiMap } from '../util/multimap.js';

const NONE: readonly never[] = [];

/** The requirement that a selector is filed under. Without one it is tried on every pod. */
export const anchorOf = (selector: Selector | undefined): Requirement | undefined =>
  selector?.find(({ operator }) => operator === 'In');

/** Finds the few selectors that might match a pod, without trying them all. */
export class SelectorIndex<T> {
  readonly #anchored = new Map<string, MultiMap<string, T>>();
  readonly #unanchored = new Set<T>();

  add(selector: Selector | undefined, item: T): void {
    const anchor = anchorOf(selector);
    if (!anchor) return void this.#unanchored.add(item);
    const byValue = this.#anchored.get(anchor.key) ?? new MultiMap<string, T>();
    for (const value of anchor.values) byValue.file(value, item, 1);
    this.#anchored.set(anchor.key, byValue);
  }

  delete(selector: Selector | undefined, item: T): void {
    const anchor = anchorOf(selector);
    if (!anchor) return void this.#unanchored.delete(item);
    const byValue = this.#anchored.get(anchor.key);
    for (const value of anchor.values) byValue?.file(value, item, -1);
    if (byValue?.size === 0) this.#anchored.delete(anchor.key);
  }

  candidates(labels: Labels): readonly T[] {
    if (this.#anchored.size === 0 && this.#unanchored.size === 0) return NONE;
    const found = [...this.#unanchored];
    for (const [key, value] of labels) for (const item of this.#anchored.get(key)?.get(value) ?? NONE) found.push(item);
    return found;
  }
}
