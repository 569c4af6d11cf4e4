import type { Cache } from '../../cache/cache.js';
import type { Pod } from '../../model/types.js';
import type { EvictionRow } from './job-row.js';
import { jobKeyOf, jobNameOf } from './jobs.js';

/** The rows that a log keeps. */
const MOST_ROWS = 200;

const isVictim = (pod: Pod | undefined): boolean => pod?.disruption?.reason.endsWith('ByScheduler') ?? false;

/** Calls back for each pod that a scheduler marks for eviction from now on. */
export function onEviction({ events }: Cache, evicted: (pod: Pod) => void): void {
  events.on('pod', (after, before) => before && isVictim(after) && !isVictim(before) && evicted(after!));
}

/** Counts a pod in the row of its job and cause, which it moves to the end. */
export function fileEviction(rows: Map<string, EvictionRow>, pod: Pod, message: string): void {
  const key = `${jobKeyOf(pod)} ${message}`;
  const pods = (rows.get(key)?.pods ?? 0) + 1;
  const by = /, for (?:gang|pod) (\S+)/.exec(message)?.[1] ?? null;
  rows.delete(key);
  rows.set(key, { namespace: pod.namespace, name: jobNameOf(pod), pods, by, message });
}

/** The victims that still exist, and those that are seen from now on. */
export class EvictionLog {
  readonly #rows = new Map<string, EvictionRow>();

  constructor(cache: Cache) {
    const file = (pod: Pod): void => {
      fileEviction(this.#rows, pod, pod.disruption!.message);
      if (this.#rows.size > MOST_ROWS) this.#rows.delete(this.#rows.keys().next().value!);
    };
    for (const pod of cache.pods.all()) if (isVictim(pod)) file(pod);
    onEviction(cache, file);
  }

  /** The latest first. */
  rows(): EvictionRow[] {
    return [...this.#rows.values()].reverse();
  }
}
