import type { Engine } from './engine.js';
import type { Pointer } from './kernels.js';

/** Blocks that are freed together. Its columns are good only until the set of nodes changes. */
export class Arena {
  readonly #engine: Engine;
  readonly #blocks: number[] = [];

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Uninitialised. */
  bytes(bytes: number): Pointer {
    const at = this.#engine.heap.allocate(bytes);
    this.#blocks.push(at, bytes);
    return at;
  }

  filled(bytes: number, byte = 0): Pointer {
    const at = this.bytes(bytes);
    this.#engine.kernels.fill(at, byte, bytes);
    return at;
  }

  /** One i32 for each of `entries`, all 0. */
  table(entries: number): Pointer {
    return this.filled(entries * 4);
  }

  words(values: readonly number[]): Pointer {
    const at = this.bytes(values.length * 4);
    this.#engine.heap.i32.set(values, at >> 2);
    return at;
  }

  /** One filter code for each node. */
  mask(code = 0): Pointer {
    return this.filled(this.#engine.count, code);
  }

  copyOf(mask: Pointer): Pointer {
    const at = this.bytes(this.#engine.count);
    this.#engine.kernels.copy(at, mask, this.#engine.count);
    return at;
  }

  /** One f64 for each node, all 0. */
  scores(): Pointer {
    return this.filled(this.#engine.count * 8);
  }

  release(): void {
    const blocks = this.#blocks;
    for (let index = 0; index < blocks.length; index += 2) this.#engine.heap.free(blocks[index]!, blocks[index + 1]!);
    blocks.length = 0;
  }
}
