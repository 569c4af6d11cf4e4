import type { VolumePick } from '../../cache/claims/volume-store.js';
import { curveOf } from '../../engine/score-request.js';
import type { VolumeClaim } from '../../model/claims/storage.js';
import type { ScoringStrategy } from '../../model/settings.js';

const EMPTIEST_FIRST: ScoringStrategy['shape'] = [
  { utilization: 0, score: 10 },
  { utilization: 100, score: 0 },
];

/** From 0 to 100: the mean over storage classes. Volumes that exist count, or else the capacity that new ones draw on. */
export function storageScore(
  claims: readonly VolumeClaim[],
  picks: readonly VolumePick[],
  shape = EMPTIEST_FIRST,
): number {
  const anyExists = picks.some(({ volume }) => volume);
  const byClass = new Map<string, { requested: bigint; capacity: bigint }>();
  claims.forEach(({ className, size }, index) => {
    const { volume, draw } = picks[index]!;
    const offered = anyExists ? volume?.size : draw?.from.capacity;
    if (offered === undefined) return;
    const { requested = 0n, capacity = 0n } = byClass.get(className) ?? {};
    byClass.set(className, { requested: requested + size, capacity: anyExists ? capacity + offered : offered });
  });
  let sum = 0;
  for (const { requested, capacity } of byClass.values())
    sum += curveOf(shape)[requested >= capacity ? 100 : Number((requested * 100n) / capacity)]!;
  return Math.round(sum / Math.max(1, byClass.size));
}
