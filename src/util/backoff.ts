/** The delay after this many earlier failures: `initialMs`, doubled for each of them, up to `maxMs`. */
export const backoffMs = (failures: number, initialMs: number, maxMs: number): number =>
  Math.min(initialMs * 2 ** failures, maxMs);
