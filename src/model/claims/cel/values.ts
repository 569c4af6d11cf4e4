// A device as a selector sees it.
import type { SemVer } from 'semver';
import type { Device } from '../devices.js';
import { parseNanos } from '../../quantity.js';
import { type Fields, fields, quote } from '../../raw.js';
import { load } from './load.js';

const QUANTITY = /^[+-]?(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
/** Kubernetes caps a binary quantity here. */
const MAX_BINARY_NANOS = (2n ** 63n - 1n) * 1_000_000_000n;

export class Quantity {
  constructor(
    readonly nanos: bigint,
    /** False if Kubernetes may keep it as a decimal, which it then never reads as an integer. */
    readonly isPlain: boolean,
  ) {}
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
  const parts = written === '' ? null : QUANTITY.exec(written);
  if (!parts) return undefined;
  const [, whole = '', fraction = '', binary, decimal, power = 0] = parts;
  const size = parseNanos(written.replace(/^-/, ''));
  if (size === undefined) throw new Error(`tutti cannot read the quantity ${quote(written)}`);
  const nanos = binary && size > MAX_BINARY_NANOS ? MAX_BINARY_NANOS : size;
  const exponent = decimal ? 3 * ('num kMGTPE'.indexOf(decimal) - 3) : Number(power);
  const mostDigits = binary ? 11 - 3 * 'KMGTPE'.indexOf(binary) : 18;
  const isPlain = fraction.length <= exponent && whole.length + fraction.length <= mostDigits;
  return new Quantity(written.startsWith('-') ? -nanos : nanos, isPlain);
}

/** To normalize is to drop a leading `v` and leading zeros, and to fill in a missing minor or patch. */
export function parseSemver(written: string, normalize = false): Semver | undefined {
  const loose = normalize ? /^v?(\d+)(?:\.(\d+)(?:\.(\d+)([-+].*)?)?)?$/.exec(written) : null;
  const whole = loose ? [1, 2, 3].map((part) => BigInt(loose[part] ?? 0)).join('.') + (loose[4] ?? '') : written;
  // The library holds numbers as doubles, and gives up on a long text.
  if (whole.length > 256 || /^[^+]*\d{16}/.test(whole))
    throw new Error(`tutti cannot read the version ${quote(written)}`);
  const version = /^\d\S*$/.test(whole) ? load.semver().parse(whole) : null;
  return version ? new Semver(version) : undefined;
}

export function required<T>(value: T | undefined, written: unknown, type: string): T {
  if (value === undefined) throw new Error(`${quote(written)} is not a ${type}`);
  return value;
}

function attributeValue(written: Fields): unknown {
  if (typeof written.version === 'string') return parseSemver(written.version);
  if (typeof written.int === 'number' && Number.isSafeInteger(written.int)) return BigInt(written.int);
  return written.bool ?? written.string;
}

const capacityValue = ({ value }: Fields): unknown => parseQuantity(String(value));

/** A value is parsed when it is read, so one that tutti cannot read fails only the selectors that need it. */
function domainOf(written: Map<string, unknown>, valueOf: (written: Fields) => unknown): Map<string, unknown> {
  const values = new Map<string, unknown>([...written.keys()].map((name) => [name, null]));
  values.get = (name) => {
    if (!written.has(name)) return undefined;
    const value = valueOf(fields(written.get(name)));
    if (value === undefined) throw new Error(`tutti cannot read the value of ${quote(name)}`);
    return value;
  };
  return values;
}

function byDomain(written: Fields, driver: string, valueOf: (written: Fields) => unknown): Map<string, unknown> {
  const domains = new Map<string, Map<string, unknown>>();
  for (const [qualified, entry] of Object.entries(written)) {
    const slash = qualified.indexOf('/');
    const domain = slash < 0 ? driver : qualified.slice(0, slash);
    domains.set(domain, (domains.get(domain) ?? new Map<string, unknown>()).set(qualified.slice(slash + 1), entry));
  }
  for (const [domain, entries] of domains) domains.set(domain, domainOf(entries, valueOf));
  // An unknown domain reads as empty. The library takes no subclass of Map, so this one has a method of its own.
  const known = domains.get.bind(domains);
  domains.get = (domain) => known(domain) ?? new Map<string, unknown>();
  return domains;
}

export function deviceValue({ driver, attributes, capacity, isShareable }: Device): Map<string, unknown> {
  return new Map<string, unknown>([
    ['driver', driver],
    ['attributes', byDomain(attributes, driver, attributeValue)],
    ['capacity', byDomain(capacity, driver, capacityValue)],
    ['allowMultipleAllocations', isShareable],
  ]);
}
