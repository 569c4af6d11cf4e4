// Sharing one value among the many pods that spell out the same thing.
import { type Fields, isFields } from './raw.js';

/** Gives one object for each key, for as long as anyone holds that object. */
export class InternTable<T extends object> {
  readonly #entries = new Map<string, WeakRef<T>>();
  readonly #collected = new FinalizationRegistry<string>((key) => {
    // The key may have been given a new object since the old one was collected.
    if (!this.#entries.get(key)?.deref()) this.#entries.delete(key);
  });

  get(key: string): T | undefined {
    return this.#entries.get(key)?.deref();
  }

  add(key: string, value: T): T {
    this.#entries.set(key, new WeakRef(value));
    this.#collected.register(value, key);
    return value;
  }
}

const MEMO_ENTRIES = 512;
const MEMO_CHARACTERS = 512 * 1024;

/** A small cache that starts afresh when full, which costs a hit nothing, unlike keeping an order of use. */
export class Memo<T> {
  readonly #entries = new Map<string, T>();
  #characters = 0;

  get(key: string): T | undefined {
    return this.#entries.get(key);
  }

  add(key: string, value: T): T {
    if (this.#entries.size >= MEMO_ENTRIES || this.#characters >= MEMO_CHARACTERS) {
      this.#entries.clear();
      this.#characters = 0;
    }
    this.#entries.set(key, value);
    this.#characters += key.length;
    return value;
  }
}

/**
 * Finds what was made from equal JSON before. The pods of a job arrive in a run, and comparing
 * with the last value costs much less than turning this one into a key.
 */
export class JsonMemo<T> {
  readonly #recent = new Memo<{ written: unknown; value: T }>();
  #last: { written: unknown; value: T } | undefined;

  get(written: unknown, make: () => T): T {
    if (this.#last && sameJson(written, this.#last.written)) return this.#last.value;
    const key = JSON.stringify(written);
    // Keeps a copy, so that nothing of the caller's object is retained.
    this.#last = this.#recent.get(key) ?? this.#recent.add(key, { written: JSON.parse(key), value: make() });
    return this.#last.value;
  }
}

function sameJson(fresh: unknown, copy: unknown): boolean {
  if (typeof fresh !== 'object' || fresh === null) return (fresh ?? null) === copy;
  if (Array.isArray(fresh)) {
    if (!Array.isArray(copy) || fresh.length !== copy.length) return false;
    for (let index = 0; index < fresh.length; index++) if (!sameJson(fresh[index], copy[index])) return false;
    return true;
  }
  if (!isFields(copy)) return false;
  let count = 0;
  for (const key in fresh) {
    const value = (fresh as Fields)[key];
    if (value === undefined) continue;
    if (!sameJson(value, copy[key])) return false;
    count++;
  }
  return count === Object.keys(copy).length;
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Equal for parsed values that are equal, whatever order their maps were filled in. */
export function keyOf(value: unknown): string {
  return JSON.stringify(value, (_name, part: unknown) => {
    if (part instanceof Map) return [...(part as Map<string, unknown>)].sort(([a], [b]) => compareText(a, b));
    return typeof part === 'bigint' ? part.toString() : part;
  });
}
