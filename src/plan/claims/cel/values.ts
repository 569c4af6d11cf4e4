// A device as a selector sees it.
import type { SemVer } from 'semver';
import type { Device } from '../../../model/claims/devices.js';
import { parseNanos } from '../../../model/quantity.js';
import { type Fields, fields, quote } from '../../../model/raw.js';
import { load } from './load.js';

export class Quantity {
  constructor(readonly nanos: bigint) {}
}

export class Semver {
  readonly #version: SemVer;

  constructor(version: SemVer) {
    this.#version = version;
  }

  get version(): SemVer {
    return this.#version;
  }
}

export function parseQuantity(written: string): Quantity | undefined {
  const nanos = parseNanos(written.replace(/^-(?!\+)/, ''));
  return nanos === undefined ? undefined : new Quantity(written.startsWith('-') ? -nanos : nanos);
}

/** To normalize is to drop a leading `v` and leading zeros, and to fill in a missing minor or patch. */
export function parseSemver(written: string, normalize = false): Semver | undefined {
  const loose = normalize ? /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?([-+].*)?$/.exec(written) : null;
  const whole = loose ? [1, 2, 3].map((part) => BigInt(loose[part] ?? 0)).join('.') + (loose[4] ?? '') : written;
  const version = /^\d\S*$/.test(whole) ? load.semver().parse(whole) : null;
  return version ? new Semver(version) : undefined;
}

export function required<T>(value: T | undefined, written: unknown, type: string): T {
  if (value === undefined) throw new Error(`${quote(written)} is not a ${type}`);
  return value;
}

function attributeValue(written: Fields): unknown {
  if (typeof written.version === 'string') return parseSemver(written.version);
  if (typeof written.int === 'number' && Number.isInteger(written.int)) return BigInt(written.int);
  return written.bool ?? written.string;
}

const capacityValue = ({ value }: Fields): unknown => parseQuantity(String(value));

function byDomain(written: Fields, driver: string, valueOf: (written: Fields) => unknown): Map<string, unknown> {
  const domains = new Map<string, Map<string, unknown>>();
  for (const [qualified, entry] of Object.entries(written)) {
    const slash = qualified.indexOf('/');
    const domain = slash < 0 ? driver : qualified.slice(0, slash);
    const value = valueOf(fields(entry));
    if (value !== undefined)
      domains.set(domain, (domains.get(domain) ?? new Map<string, unknown>()).set(qualified.slice(slash + 1), value));
  }
  // An unknown domain reads as empty. The library takes no subclass of Map, so this one has a method of its own.
  const known = domains.get.bind(domains);
  domains.get = (domain) => known(domain) ?? new Map<string, unknown>();
  return domains;
}

export function deviceValue({ driver, attributes, capacity }: Device): Map<string, unknown> {
  return new Map<string, unknown>([
    ['driver', driver],
    ['attributes', byDomain(attributes, driver, attributeValue)],
    ['capacity', byDomain(capacity, driver, capacityValue)],
    ['allowMultipleAllocations', false],
  ]);
}
