import type { Cache } from '../cache/cache.js';
import { inUnits, isAccelerator } from '../model/quantity.js';
import type { Profile } from '../model/settings.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';

const HOUR_MS = 3_600_000;
/** A job of this many accelerators is put back by exactly its limit. */
const NEUTRAL_SIZE = 16;
/** A large job needs many others to end first, so it would wait twice over if it were put back as far as they are. */
const LARGE = { accelerators: 32, mostMs: 12 * HOUR_MS };
const MOST_MS = 168 * HOUR_MS;

/**
 * Under `order: shortest` a job counts as if it had come later, by limit × √accelerators. That never changes as it
 * waits, so the line needs no sorting again, and nothing that comes after that time goes ahead of it.
 */
export function timesOf(
  { timeLimits }: Cache,
  { order }: Profile,
  pods: readonly Pod[],
  createdAt: number,
): Pick<Unit, 'createdAt' | 'rankedAt' | 'runMs'> {
  const runMs = timeLimits.sureRunMs(pods);
  if (order !== 'shortest') return { createdAt, rankedAt: createdAt, runMs };
  let size = 0;
  for (const { shape } of pods)
    for (const [name, amount] of shape.requests) if (isAccelerator(name)) size += inUnits(name, amount);
  const delayMs = (runMs ?? Infinity) * Math.sqrt(Math.max(1, size) / NEUTRAL_SIZE);
  const mostMs = size >= LARGE.accelerators ? LARGE.mostMs : MOST_MS;
  return { createdAt, rankedAt: createdAt + Math.min(delayMs, mostMs), runMs };
}
