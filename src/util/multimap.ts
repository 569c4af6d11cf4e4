/** Sets by key, which keep nothing for a key whose set is empty. */
export class MultiMap<K, V> {
  readonly #sets = new Map<K, Set<V>>();

  get size(): number {
    return this.#sets.size;
  }

  get(key: K): ReadonlySet<V> | undefined {
    return this.#sets.get(key);
  }

  keys(): Iterable<K> {
    return this.#sets.keys();
  }

  /** Adds the value, or with -1 removes it. */
  file(key: K, value: V, sign: 1 | -1): void {
    const set = this.#sets.get(key);
    if (sign > 0) this.#sets.set(key, (set ?? new Set<V>()).add(value));
    else if (set?.delete(value) && set.size === 0) this.#sets.delete(key);
  }
}

/** Adds to a count, and forgets it at zero. */
export function tally<K>(counts: Map<K, number>, key: K, by: number): void {
  const count = (counts.get(key) ?? 0) + by;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}
