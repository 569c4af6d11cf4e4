import type { Pod } from '../model/types.js';
import type { Parts } from './parts.js';

/** Long enough for a late watch to show a deletion. A pod still there afterwards was never deleted. */
const WATCH_LAG_MS = 60_000;

/** Stops pods that tutti is deleting from counting towards any minimum, ahead of the watch. */
export function doom({ cluster, turns }: Parts, pods: readonly Pod[], deleted: Promise<unknown>): void {
  const uids = pods.map(({ uid }) => uid);
  for (const uid of uids) cluster.pods.setDoomed(uid, true);
  turns.after(deleted, () =>
    turns.later(WATCH_LAG_MS, () => uids.forEach((uid) => cluster.pods.setDoomed(uid, false))),
  );
}
