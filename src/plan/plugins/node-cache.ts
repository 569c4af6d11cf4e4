import type { Cache } from '../../cache/cache.js';
import { Arena } from '../../engine/arena.js';

/** More than a batch or a search ever holds at once, so that nothing in use is dropped. */
const MAX_ENTRIES = 320;

/** Columns worked out from nodes alone, kept until a node changes. */
export class NodeCache<T> {
  readonly #cache: Cache;
  /** Least recently used first. */
  readonly #entries = new Map<string, { readonly value: T; readonly arena: Arena }>();
  #version = -1;
  #newest: string | undefined;

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  get(key: string, make: (arena: Arena) => T): T {
    const { nodes, engine } = this.#cache;
    // Rows are added for pods on unknown nodes too, which lengthens every column.
    const version = nodes.version + nodes.renumberings + engine.count;
    if (version !== this.#version) this.clear();
    this.#version = version;

    let entry = this.#entries.get(key);
    if (entry && key === this.#newest) return entry.value;
    if (!entry) {
      const arena = new Arena(engine);
      entry = { value: make(arena), arena };
    }
    this.#entries.delete(key);
    this.#entries.set((this.#newest = key), entry);
    if (this.#entries.size > MAX_ENTRIES) this.#drop(this.#entries.keys().next().value!);
    return entry.value;
  }

  clear(): void {
    for (const key of this.#entries.keys()) this.#drop(key);
  }

  #drop(key: string): void {
    this.#entries.get(key)!.arena.release();
    this.#entries.delete(key);
  }
}
