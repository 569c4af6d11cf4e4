import type { Heap } from './heap.js';
import type { Pointer } from './kernels.js';

const PAIR_BYTES = 8;

/** A count for each node, kept as a list of (node, count) pairs, so that it costs only the nodes that it names. */
export class Tally {
  at: Pointer;
  readonly #heap: Heap;
  readonly #positions = new Map<number, number>();
  #capacity = 2;

  constructor(heap: Heap) {
    this.#heap = heap;
    this.at = heap.allocate(this.#capacity * PAIR_BYTES);
  }

  get length(): number {
    return this.#positions.size;
  }

  add(node: number, change: number): void {
    const position = this.#positions.get(node) ?? this.#append(node);
    const { i32 } = this.#heap;
    const word = (this.at >> 2) + 2 * position;
    if ((i32[word + 1]! += change) !== 0) return;
    const last = (this.at >> 2) + 2 * (this.length - 1);
    i32[word] = i32[last]!;
    i32[word + 1] = i32[last + 1]!;
    this.#positions.set(i32[word]!, position).delete(node);
  }

  free(): void {
    this.#heap.free(this.at, this.#capacity * PAIR_BYTES);
  }

  #append(node: number): number {
    const position = this.length;
    if (position === this.#capacity) {
      const at = this.#heap.allocate(2 * this.#capacity * PAIR_BYTES);
      this.#heap.u8.copyWithin(at, this.at, this.at + position * PAIR_BYTES);
      this.free();
      this.at = at;
      this.#capacity *= 2;
    }
    this.#heap.i32[(this.at >> 2) + 2 * position] = node;
    this.#heap.i32[(this.at >> 2) + 2 * position + 1] = 0;
    this.#positions.set(node, position);
    return position;
  }
}
