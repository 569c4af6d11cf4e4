import type { Column, Engine } from '../engine/engine.js';
import { MAX_AMOUNT } from '../engine/score-request.js';

/** An exact sum for each node, mirrored in a column of f64 for the scores. */
export class Sums {
  readonly column: Column;
  readonly #engine: Engine;
  readonly #exact: bigint[] = [];

  constructor(engine: Engine) {
    this.#engine = engine;
    this.column = engine.column(8);
  }

  at(slot: number): bigint {
    return this.#exact[slot] ?? 0n;
  }

  /** Makes no bigint, so it suits a loop over every node. */
  approximately(slot: number): number {
    return this.#engine.heap.f64[(this.column.at >> 3) + slot]!;
  }

  add(slot: number, amount: bigint): void {
    this.#engine.heap.f64[(this.column.at >> 3) + slot] = Number(addAt(this.#exact, slot, amount));
  }
}

/** One resource on every node. The sums are unbounded; only the column of what is free saturates, and safely. */
export class Account {
  readonly total: Sums;
  readonly used: Sums;
  /** i64: the total, less what is used and what is reserved. */
  readonly free: Column;
  readonly #engine: Engine;
  readonly #free: bigint[] = [];

  constructor(engine: Engine) {
    this.#engine = engine;
    this.total = new Sums(engine);
    this.used = new Sums(engine);
    this.free = engine.column(8);
  }

  freeAt(slot: number): bigint {
    return this.#free[slot] ?? 0n;
  }

  /** What no pod is using, whatever is reserved. */
  unusedAt(slot: number): number {
    return this.total.approximately(slot) - this.used.approximately(slot);
  }

  setTotal(slot: number, total: bigint): void {
    const change = total - this.total.at(slot);
    this.total.add(slot, change);
    this.reserve(slot, -change);
  }

  use(slot: number, amount: bigint): void {
    this.used.add(slot, amount);
    this.reserve(slot, amount);
  }

  /** Takes room without showing in the scores. */
  reserve(slot: number, amount: bigint): void {
    const free = addAt(this.#free, slot, -amount);
    // One below the largest amount, so that a request too large for the column fits nowhere.
    this.#engine.heap.i64[(this.free.at >> 3) + slot] = free < 0n ? 0n : free < MAX_AMOUNT ? free : MAX_AMOUNT - 1n;
  }
}

function addAt(sums: bigint[], slot: number, amount: bigint): bigint {
  while (sums.length <= slot) sums.push(0n);
  return (sums[slot]! += amount);
}
