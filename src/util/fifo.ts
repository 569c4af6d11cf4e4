export interface Linked<T> {
  ahead: T | undefined;
  behind: T | undefined;
}

/**
 * A first-in, first-out list, linked through its items. A Set will not do: a new iterator steps over every deleted
 * entry again, and a kept iterator retains every deleted item until it advances.
 */
export class Fifo<T extends Linked<T>> {
  size = 0;
  first: T | undefined;
  #last: T | undefined;

  add(item: T, atFront = false): void {
    const behind = atFront ? this.first : undefined;
    this.#link(atFront ? undefined : this.#last, item);
    this.#link(item, behind);
    this.size++;
  }

  /** Removes an item that is in the list, by default the first, and returns it. */
  take(item = this.first!): T {
    this.#link(item.ahead, item.behind);
    item.ahead = item.behind = undefined;
    this.size--;
    return item;
  }

  #link(ahead: T | undefined, behind: T | undefined): void {
    if (ahead) ahead.behind = behind;
    else this.first = behind;
    if (behind) behind.ahead = ahead;
    else this.#last = ahead;
  }
}
