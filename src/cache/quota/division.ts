// Divides one resource among sibling queues, as Volcano's `proportion` plugin and KAI do.
import { smaller } from './queue.js';

export interface Claimant {
  /** What it gets before any weight counts. Never more than `most`. */
  readonly first: bigint;
  /** What it asks for, within its cap. */
  readonly most: bigint;
  readonly weight: number;
  /** A higher tier gets all that it asks for before a lower one gets any of what is left. */
  readonly tier: number;
  /** Whether its weight divides what is left over `first`, as in KAI, or the whole, as in Volcano. */
  readonly addsToFirst: boolean;
}

/** Halvings of the range in which the level is looked for, which leave an error well below one unit. */
const STEPS = 64;

/** Each claimant's share, rounded down. What one does not ask for goes to the others. */
export function divide(total: bigint, claimants: readonly Claimant[]): bigint[] {
  if (claimants.reduce((sum, { most }) => sum + most, 0n) <= total) return claimants.map(({ most }) => most);
  const shares = claimants.map(({ first }) => first);
  for (const tier of [...new Set(claimants.map((one) => one.tier))].sort((a, b) => b - a)) {
    const indexes = [...claimants.keys()].filter((at) => claimants[at]!.tier === tier && claimants[at]!.weight > 0);
    const peers = indexes.map((at) => claimants[at]!);
    const left = shares.reduce((rest, share) => rest - share, total);
    if (left <= 0n) break;
    const level = levelFor(Number(peers.reduce((sum, { first }) => sum + first, left)), peers);
    // The margin keeps a share that is exactly a whole number from being rounded to one less.
    const round = (one: Claimant): bigint => smaller(one.most, BigInt(Math.floor(shareAt(one, level) * (1 + 1e-12))));
    for (const at of indexes) shares[at] = round(claimants[at]!);
    if (indexes.some((at) => shares[at]! < claimants[at]!.most)) break;
  }
  return shares;
}

function shareAt({ first, most, weight, addsToFirst }: Claimant, level: number): number {
  const share = addsToFirst ? Number(first) + weight * level : Math.max(Number(first), weight * level);
  return Math.min(Number(most), share);
}

/** The amount for each unit of weight at which the shares add up to `total`. */
function levelFor(total: number, peers: readonly Claimant[]): number {
  let [low, high] = [0, peers.reduce((top, { most, weight }) => Math.max(top, Number(most) / weight), 0)];
  for (let step = 0; step < STEPS; step++) {
    const middle = (low + high) / 2;
    if (peers.reduce((sum, one) => sum + shareAt(one, middle), 0) < total) low = middle;
    else high = middle;
  }
  return high;
}
