import type { Account } from '../../cache/account.js';
import type { Cache } from '../../cache/cache.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Engine } from '../../engine/engine.js';
import type { Pod, Shape } from '../../model/types.js';
import type { Framework } from '../framework.js';

/** An amount for each of `Sizes.names`. Floats steer the search; the ledger, which is exact, has the last word. */
export type Vector = readonly number[];

/** Pods and nodes, measured in just the resources that one unit needs. */
export class Sizes {
  readonly names: readonly string[];
  readonly accounts: readonly Account[];
  readonly #engine: Engine;
  /** The most that a member needs. */
  readonly #scale: Vector;
  readonly #byShape = new Map<Shape, Vector>();

  constructor({ engine, ledger }: Cache, framework: Framework, groups: readonly (readonly Pod[])[]) {
    this.#engine = engine;
    this.names = [...new Set(groups.flatMap(([pod]) => framework.fitTerms(pod!).map(({ name }) => name)))];
    this.accounts = this.names.map((name) => ledger.account(name));
    this.#scale = this.names.map((_, at) => groups.reduce((most, [pod]) => Math.max(most, this.of(pod!)[at]!), 1));
  }

  of({ shape }: Pod): Vector {
    let size = this.#byShape.get(shape);
    if (size) return size;
    size = this.names.map((name) => (name === 'pods' ? 1 : Number(shape.requests.get(name) ?? 0n)));
    this.#byShape.set(shape, size);
    return size;
  }

  /** Below zero where reservations count on room that is not free yet. */
  freeOn({ slot }: NodeInfo): number[] {
    const { i32 } = this.#engine.heap;
    return this.accounts.map(
      (account) => readAmount(i32, (account.free.at >> 3) + slot) || Number(account.freeAt(slot)),
    );
  }

  /** How much of a member's needs a pod of this size would meet. */
  worth(size: Vector): number {
    return size.reduce((sum, amount, at) => sum + Math.min(1, amount / this.#scale[at]!), 0);
  }
}

/** The i64 at this index, without making a bigint. */
export const readAmount = (i32: Int32Array, index: number): number =>
  (i32[2 * index]! >>> 0) + i32[2 * index + 1]! * 2 ** 32;

export function add(room: number[], size: Vector, sign: 1 | -1): void {
  for (let at = 0; at < room.length; at++) room[at]! += sign * size[at]!;
}

/** How many pods of this size the room takes. */
export function copiesIn(room: Vector, size: Vector): number {
  let placements = Infinity;
  for (let at = 0; at < room.length; at++) if (size[at]! > 0) placements = Math.min(placements, room[at]! / size[at]!);
  return Math.max(0, Math.floor(placements));
}
