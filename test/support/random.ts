export interface Random {
  /** A whole number from 0 up to, but not including, `bound`. */
  below(bound: number): number;
  pick<T>(items: readonly T[]): T;
  chance(probability: number): boolean;
}

/** A counter put through a 32-bit hash finaliser, so that neighbouring seeds give unrelated runs. */
export function seeded(seed: number): Random {
  let counter = mix(seed);
  const fraction = (): number => mix((counter = (counter + 0x9e3779b9) | 0)) / 2 ** 32;
  const below = (bound: number): number => Math.floor(fraction() * bound);
  return { below, pick: (items) => items[below(items.length)]!, chance: (probability) => fraction() < probability };
}

function mix(bits: number): number {
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}
