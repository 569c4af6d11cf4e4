import type { Pod } from '../model/types.js';
import type { Cache } from '../cache/cache.js';
import type { Effects } from './effects.js';

/** Long enough for a late watch to show a deletion. A pod still there afterwards was never deleted. */
const WATCH_LAG_MS = 60_000;

/** Stops pods that tutti is deleting from counting towards any minimum, ahead of the watch. */
export function markDeleting({ loop }: Effects, cache: Cache, pods: readonly Pod[], deleted: Promise<unknown>): void {
  const uids = pods.map(({ uid }) => uid);
  for (const uid of uids) cache.pods.setDeleting(uid, true);
  loop.after(deleted, () => loop.later(WATCH_LAG_MS, () => uids.forEach((uid) => cache.pods.setDeleting(uid, false))));
}
