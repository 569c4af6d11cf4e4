import { load } from './load.js';

/** Counts the work of one evaluation, in roughly the units of Kubernetes' own cost limit. */
export class Meter {
  left = 0;
  /** Made once, because CEL swallows errors in `||` and `exists`, so it may be thrown many times over. */
  readonly #spent = new Error('the cost limit was exceeded');

  spend(units: number): void {
    if ((this.left -= units) < 0) throw this.#spent;
  }

  /** Charges `weight` for each part of a value. A list that holds another twice is charged for it twice. */
  spendOn(value: unknown, weight: number): void {
    this.spend(typeof value === 'string' || value instanceof Uint8Array ? weight + value.length / 10 : weight);
    for (const part of partsOf(value)) this.spendOn(part, weight);
  }
}

function partsOf(value: unknown): Iterable<unknown> {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return [];
  if (Array.isArray(value) || value instanceof Map) return value.values();
  if (value instanceof load.cel().Optional) return value.hasValue() ? [value.value()] : [];
  return Object.values(value);
}
