// Strict readers for a configuration's values. Importing zod for this would add 15 MB and 100 ms to start-up.
import { parseDuration } from '../../model/duration.js';
import type { Log } from '../../runtime/log.js';
import { DURATION_WANTED } from '../errors.js';
import { nearest } from '../nearest.js';

/** Where in the file a value stands, such as `profiles[0].plugins`. */
export class Place {
  constructor(
    private readonly log: Log,
    private readonly path = '',
  ) {}

  at(...steps: (string | number)[]): Place {
    const tail = steps.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
    return new Place(this.log, (this.path + tail).replace(/^\./, ''));
  }

  error(problem: string): Error {
    return new Error(this.path ? `${this.path}: ${problem}` : problem);
  }

  noEffect(why: string): void {
    this.log.info('Setting has no effect', { setting: this.path, why });
  }
}

export type Reader<T> = (value: unknown, place: Place) => T;
export type Read<R> = R extends Reader<infer T> ? T : never;

function refuse(value: unknown, place: Place, wanted: string): never {
  const scalar = typeof value !== 'object' || value === null;
  const found = scalar ? JSON.stringify(value ?? null).slice(0, 80) : Array.isArray(value) ? 'a list' : 'a mapping';
  throw place.error(`${wanted}, not ${found}`);
}

export const anything: Reader<unknown> = (value) => value;

export const text: Reader<string> = (value, place) =>
  typeof value === 'string' || typeof value === 'number'
    ? String(value).trim()
    : refuse(value, place, 'must be a string');

/** Kubernetes reads YAML 1.1, where `yes` and `off` are booleans too. */
export const flag: Reader<boolean> = (value, place) => {
  const word = typeof value === 'object' ? '' : String(value);
  if (/^(true|yes|y|on)$/i.test(word)) return true;
  return /^(false|no|n|off)$/i.test(word) ? false : refuse(value, place, 'must be true or false');
};

const toNumber = (value: unknown): number =>
  typeof value === 'number' || (typeof value === 'string' && value.trim()) ? Number(value) : NaN;

export const number: Reader<number> = (value, place) =>
  Number.isFinite(toNumber(value)) ? toNumber(value) : refuse(value, place, 'must be a number');

export function integer(min: number, max = 2 ** 31 - 1): Reader<number> {
  return (value, place) => {
    const amount = toNumber(value);
    if (Number.isInteger(amount) && amount >= min && amount <= max) return amount;
    return refuse(value, place, `must be a whole number from ${min} to ${max}`);
  };
}

/** In milliseconds. */
export const duration: Reader<number> = (value, place) =>
  (typeof value === 'object' ? undefined : parseDuration(String(value))) ?? refuse(value, place, DURATION_WANTED);

export function oneOf<const T extends string>(...choices: T[]): Reader<T> {
  return (value, place) =>
    choices.find((choice) => choice === value) ?? refuse(value, place, `must be ${choices.join(' or ')}`);
}

export function list<T>(item: Reader<T>): Reader<T[]> {
  return (value, place) =>
    Array.isArray(value)
      ? value.map((entry, index) => item(entry, place.at(index)))
      : refuse(value, place, 'must be a list');
}

/** A list in which no two entries have the same key. */
export function distinct<T>(item: Reader<T>, keyOf: (entry: T) => string): Reader<T[]> {
  return (value, place) => {
    const entries = list(item)(value, place);
    const seen = new Set<string>();
    entries.map(keyOf).forEach((key, index) => {
      if (seen.has(key)) throw place.at(index).error(`"${key}" is listed twice`);
      seen.add(key);
    });
    return entries;
  };
}

export function mapping(value: unknown, place: Place): Record<string, unknown> {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  return refuse(value, place, 'must be a mapping');
}

type Readers = Record<string, Reader<unknown>>;
type Values<R extends Readers, Required extends keyof R> = { [K in keyof R]?: Read<R[K]> } & {
  [K in Required]: Read<R[K]>;
};

/** A mapping with these fields and no others. As in Go, null and an empty string mean that a field is not set. */
export function fields<R extends Readers, Required extends keyof R & string = never>(
  readers: R,
  ...required: Required[]
): Reader<Values<R, NoInfer<Required>>> {
  return (value, place) => {
    const values: Record<string, unknown> = {};
    for (const [key, entry] of Object.entries(mapping(value, place))) {
      if (!Object.hasOwn(readers, key))
        throw place.at(key).error(`unknown field; ${nearest(key, Object.keys(readers))}`);
      if (entry !== null && entry !== '') values[key] = readers[key]!(entry, place.at(key));
    }
    for (const key of required) if (values[key] === undefined) throw place.at(key).error('is required');
    return values as Values<R, Required>;
  };
}

/** A setting that is checked as kube-scheduler checks it, and then only logged. */
export function ignored(reader: Reader<unknown>, why: string): Reader<undefined> {
  return (value, place) => {
    reader(value, place);
    place.noEffect(why);
    return undefined;
  };
}
