// Reading JSON that nobody has checked. A value of the wrong type reads as absent.

export type Fields = Readonly<Record<string, unknown>>;

/** The one empty list, so that a million pods do not each keep their own. */
export const NONE: readonly never[] = [];
const NO_FIELDS: Fields = {};
const LONGEST_QUOTE = 80;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function fields(value: unknown): Fields {
  return isFields(value) ? value : NO_FIELDS;
}

export function list(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : NONE;
}

/** Empty counts as absent. Unquoted YAML makes numbers and booleans of what was meant as text. */
export function text(value: unknown): string | undefined {
  if (typeof value === 'string') return value === '' ? undefined : value;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : undefined;
}

export function texts(value: unknown): readonly string[] {
  return compact(list(value).map((item) => text(item) ?? ''));
}

/** Undefined if it lists nothing. */
export function commaList(value: unknown): string[] | undefined {
  const items = text(value)
    ?.split(',')
    .flatMap((item) => item.trim() || []);
  return items?.length ? items : undefined;
}

export function integer(value: unknown): number | undefined {
  return Number.isSafeInteger(value) ? (value as number) : undefined;
}

export function compact<T>(items: readonly T[]): readonly T[] {
  return items.length === 0 ? NONE : items;
}

let lastStamp = '';
let lastTime: number | undefined;

/** Milliseconds since the epoch. Objects come in bursts that share a second. */
export function time(value: unknown): number | undefined {
  if (typeof value !== 'string') return undefined;
  if (value !== lastStamp) {
    const parsed = Date.parse(value);
    lastStamp = value;
    lastTime = Number.isNaN(parsed) ? undefined : parsed;
  }
  return lastTime;
}

/** A user's value, made fit for a message: short, and on one line. */
export function quote(value: unknown): string {
  if (value === undefined) return 'missing';
  const whole = typeof value === 'string' ? value : JSON.stringify(value, firstValues(LONGEST_QUOTE));
  const short = whole.length > LONGEST_QUOTE ? `${whole.slice(0, LONGEST_QUOTE)}…` : whole;
  return typeof value === 'string' ? JSON.stringify(short) : short;
}

/** A replacer that stops early, since JSON from an annotation can be nested deeply enough to overflow the stack. */
function firstValues(count: number): (key: string, value: unknown) => unknown {
  return (_key, value) => (count-- > 0 ? value : undefined);
}

/** Told of each bad value by a parser that carries on without it. */
export type Complain = (problem: string) => void;

/** Runs a parser, and adds the first of its complaints to the result. */
export function withProblem<T extends object>(parse: (complain: Complain) => T): T & { problem: string | undefined } {
  let problem: string | undefined;
  const parsed = parse((message) => (problem ??= message));
  return { ...parsed, problem };
}
