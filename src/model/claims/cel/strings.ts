// Strings as Go has them: positions count code points, and patterns are RE2.
import type { Environment } from '@marcbachmann/cel-js';
import type { RE2JS } from 're2js';
import { Memo } from '../../intern.js';
import { load } from './load.js';
import type { Meter } from './meter.js';
import { required } from './values.js';

/** The library has these methods too, and cannot be made to drop them, so ours start with an underscore. */
export const REPLACED_METHODS = new Set('indexOf lastIndexOf lowerAscii split substring trim upperAscii'.split(' '));

const pointsOf = (text: string): string[] => Array.from(text);

function position(index: bigint, least: number, most: number): number {
  return required(index >= least && index <= most ? Number(index) : undefined, Number(index), 'position in the string');
}

function search(method: 'indexOf' | 'lastIndexOf'): (text: string, part: string, from?: bigint) => bigint {
  return (text, part, from) => {
    const points = pointsOf(text);
    const last = part === '' ? points.length : points.length - 1;
    const start = from === undefined ? undefined : points.slice(0, position(from, 0, last)).join('').length;
    const found = text[method](part, start);
    return BigInt(found < 0 ? -1 : pointsOf(text.slice(0, found)).length);
  };
}

function substring(text: string, from: bigint, to?: bigint): string {
  const points = pointsOf(text);
  const start = position(from, 0, points.length);
  return points.slice(start, to === undefined ? undefined : position(to, start, points.length)).join('');
}

function split(text: string, separator: string, most = -1n): string[] {
  const parts = separator === '' ? pointsOf(text) : text.split(separator);
  if (most < 0n || parts.length <= most) return parts;
  const whole = Number(most) - 1;
  return whole < 0 ? [] : [...parts.slice(0, whole), parts.slice(whole).join(separator)];
}

function trim(text: string): string {
  const points = pointsOf(text);
  const shows = (point: string): boolean => !/\p{White_Space}/u.test(point);
  return points.slice(points.findIndex(shows), points.findLastIndex(shows) + 1).join('');
}

function addPatterns(env: Environment, meter: Meter): void {
  const patterns = new Memo<RE2JS>();
  const matcher = (text: string, pattern: string): ReturnType<RE2JS['matcher']> => {
    meter.spend(pattern.length * (1 + text.length / 10));
    return (patterns.get(pattern) ?? patterns.add(pattern, load.re2().RE2JS.compile(pattern))).matcher(text);
  };
  const findAll = (text: string, pattern: string, most = -1n): string[] => {
    const found = [];
    let end = -1;
    for (const match = matcher(text, pattern); found.length !== Number(most) && match.find(); end = match.end()) {
      // Go skips an empty match that touches the one before, and never looks inside a code point.
      const splitsPoint = (text.codePointAt(match.end() - 1) ?? 0) > 0xffff;
      if (match.end() !== end && !splitsPoint) found.push(match.group() ?? '');
    }
    return found;
  };
  env
    .registerFunction('_matches(string, string): bool', (text: string, pattern: string) =>
      matcher(text, pattern).find(),
    )
    .registerFunction(
      'string.find(string): string',
      (text: string, pattern: string) => findAll(text, pattern, 1n)[0] ?? '',
    )
    .registerFunction('string.findAll(string): list<string>', findAll)
    .registerFunction('string.findAll(string, int): list<string>', findAll);
}

export function addStrings(env: Environment, meter: Meter): void {
  const replace = (text: string, old: string, fresh: string, most = -1n): string => {
    meter.spend((text.length * fresh.length) / 10);
    let left = Number(most);
    return text.replaceAll(old || /(?:)/gu, () => (left === 0 ? old : (left--, fresh)));
  };
  addPatterns(env, meter);
  for (const more of ['', ', int']) {
    env
      .registerFunction(`string.replace(string, string${more}): string`, replace)
      .registerFunction(`string._indexOf(string${more}): int`, search('indexOf'))
      .registerFunction(`string._lastIndexOf(string${more}): int`, search('lastIndexOf'))
      .registerFunction(`string._substring(int${more}): string`, substring)
      .registerFunction(`string._split(string${more}): list<string>`, split);
  }
  env
    .registerFunction('string._trim(): string', trim)
    .registerFunction('string._lowerAscii(): string', (text: string) =>
      text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
    )
    .registerFunction('string._upperAscii(): string', (text: string) =>
      text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
    )
    .registerFunction('string.charAt(int): string', (text: string, index: bigint) =>
      required([...pointsOf(text), ''][Number(index)], Number(index), 'position in the string'),
    );
}
