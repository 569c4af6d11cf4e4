import { isOlder, type Stored } from '../../model/claims/stored.js';
import type { ApiObject } from '../../model/kinds.js';
import { Store } from '../store.js';

/** A store of a kind that tutti writes. It takes in the replies, and a late watch cannot turn them back. */
export class WrittenStore<T extends Stored> extends Store<T> {
  readonly #ahead = new Set<string>();

  /** Takes in what a read or a write returned. Only the watch may add an object, as the reply may outlive it. */
  learn(object: ApiObject): void {
    const fresh = this.parse(object);
    const known = this.items.get(fresh.key);
    if (known?.uid !== fresh.uid || !isOlder(known.resourceVersion, fresh.resourceVersion)) return;
    this.#ahead.add(fresh.key);
    super.put(fresh.key, fresh);
  }

  override put(key: string, value: T | undefined): void {
    const known = this.#ahead.has(key) ? this.items.get(key) : undefined;
    if (known && known.uid === value?.uid && isOlder(value.resourceVersion, known.resourceVersion)) return;
    this.#ahead.delete(key);
    super.put(key, value);
  }
}
