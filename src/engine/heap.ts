import type { Pointer, SharedMemory } from './kernels.js';

const PAGE_BYTES = 65536;
const MIN_BLOCK_BITS = 4;
/** Large blocks are staggered: a kernel reads a dozen columns in step, and aligned ones would share cache sets. */
const CACHE_WAY_BITS = 12;
const STAGGER_BYTES = 320;

/** Lays out the shared memory, in blocks of a power of two. Read the views afresh after any allocation. */
export class Heap {
  u8!: Uint8Array;
  i32!: Int32Array;
  i64!: BigInt64Array;
  f32!: Float32Array;
  f64!: Float64Array;
  readonly #memory: SharedMemory;
  readonly #spare: Pointer[][] = Array.from({ length: 33 }, () => []);
  #top: Pointer;

  constructor(memory: SharedMemory, base: Pointer) {
    this.#memory = memory;
    this.#top = (base + 63) & ~63;
    this.#view();
  }

  /** Returns an uninitialised block. */
  allocate(bytes: number): Pointer {
    const bits = sizeClass(bytes);
    const reused = this.#spare[bits]!.pop();
    if (reused !== undefined) return reused;
    const at = this.#top;
    const top = at + 2 ** bits + (bits < CACHE_WAY_BITS ? 0 : STAGGER_BYTES);
    if (top > this.u8.length) {
      this.#memory.grow(Math.ceil((top - this.u8.length) / PAGE_BYTES));
      this.#view();
    }
    this.#top = top;
    return at;
  }

  free(at: Pointer, bytes: number): void {
    this.#spare[sizeClass(bytes)]!.push(at);
  }

  #view(): void {
    const { buffer } = this.#memory;
    this.u8 = new Uint8Array(buffer);
    this.i32 = new Int32Array(buffer);
    this.i64 = new BigInt64Array(buffer);
    this.f32 = new Float32Array(buffer);
    this.f64 = new Float64Array(buffer);
  }
}

const sizeClass = (bytes: number): number => Math.max(MIN_BLOCK_BITS, 32 - Math.clz32(Math.max(bytes, 1) - 1));
