const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Milliseconds in one of Go's durations, or undefined if it is malformed or negative. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  const parts = [...text.matchAll(PART)];
  if (!text || parts.map(([whole]) => whole).join('') !== text) return undefined;
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_MS[unit!]!, 0);
}

const SPANS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** For people: the two largest units, such as `3d4h` or `12m5s`. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const at = SPANS.findIndex(([, length]) => seconds >= length);
  const [unit, length] = SPANS.at(at)!;
  const [nextUnit, nextLength = Infinity] = SPANS[at + 1] ?? [];
  const rest = Math.floor((seconds % length) / nextLength);
  return `${Math.floor(seconds / length)}${unit}${rest > 0 ? `${rest}${nextUnit}` : ''}`;
}
