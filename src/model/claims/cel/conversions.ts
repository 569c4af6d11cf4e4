// Fails the conversions that the library would make more freely than Kubernetes does, or in another way.
import { isUtf8 } from 'node:buffer';
import { quote } from '../../raw.js';

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
/** The library keeps milliseconds only, and reads dates that are not RFC 3339. */
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,3}0*)?(Z|[+-]\d\d:\d\d)$/;
const NOT_FINITE = /^([+-]?inf(inity)?|nan)$/i;

/** For each conversion, whether the library may be handed this value. */
export const CONVERSIONS = new Map<string, (value: unknown) => boolean>([
  [
    'int',
    (value) =>
      typeof value === 'string' ? /^[+-]?\d+$/.test(value) : typeof value !== 'number' || Math.abs(value) < 2 ** 63,
  ],
  ['uint', (value) => (typeof value === 'string' ? /^\d+$/.test(value) : typeof value !== 'number' || value >= 0)],
  [
    'double',
    (value) =>
      typeof value !== 'string' || NOT_FINITE.test(value) || (DECIMAL.test(value) && Number.isFinite(Number(value))),
  ],
  ['timestamp', (value) => typeof value !== 'string' || TIMESTAMP.test(value)],
  [
    'string',
    (value) => {
      if (value instanceof Uint8Array) return isUtf8(value);
      // Outside this range Go and JavaScript spell a double differently.
      return typeof value !== 'number' || Object.is(value, 0) || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e6);
    },
  ],
]);

export function convertible(value: unknown, type: string): unknown {
  if (!CONVERSIONS.get(type)!(value)) throw new Error(`cannot convert ${quote(String(value))} to ${type}`);
  return value;
}

export function inRange(value: unknown): unknown {
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) !== value) throw new Error('integer overflow');
  return value;
}
