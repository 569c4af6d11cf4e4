import type { Labels, Requirement, Selector } from '../model/types.js';
import { MultiMap } from '../util/multimap.js';

const NONE: readonly never[] = [];

/** The `In` requirement with the fewest entries under its values. A selector without one is tried on every pod. */
export function rarestIn(
  selector: Selector | undefined,
  entriesOf: (key: string) => MultiMap<string, unknown> | undefined,
): Requirement | undefined {
  const choices = selector?.filter(({ operator }) => operator === 'In') ?? [];
  const sizeOf = ({ key, values }: Requirement): number =>
    values.reduce((sum, value) => sum + (entriesOf(key)?.get(value)?.size ?? 0), 0);
  return choices.length > 1
    ? choices.reduce((best, other) => (sizeOf(other) < sizeOf(best) ? other : best))
    : choices[0];
}

/** Finds the few selectors that might match a pod, without trying them all. */
export class SelectorIndex<T> {
  readonly #anchored = new Map<string, MultiMap<string, T>>();
  readonly #anchors = new Map<T, Requirement>();
  readonly #unanchored = new Set<T>();

  add(selector: Selector | undefined, item: T): void {
    const anchor = rarestIn(selector, (key) => this.#anchored.get(key));
    if (!anchor) return void this.#unanchored.add(item);
    this.#anchors.set(item, anchor);
    const byValue = this.#anchored.get(anchor.key) ?? new MultiMap<string, T>();
    for (const value of anchor.values) byValue.file(value, item, 1);
    this.#anchored.set(anchor.key, byValue);
  }

  delete(item: T): void {
    const anchor = this.#anchors.get(item);
    if (!anchor) return void this.#unanchored.delete(item);
    this.#anchors.delete(item);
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
