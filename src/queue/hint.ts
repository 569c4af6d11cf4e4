import type { ClusterEvents } from '../cache/events.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';

/** Events that come often and seldom help. After one of these, a unit is screened before it is tried again. */
export const SCREENED = ['roomFreed', 'node', 'quotaFreed', 'reservationEnded', 'lastingPodGone', 'fairShare'] as const;
export const UNSCREENED = [
  'assignedPod',
  'holdMoved',
  'commitEnded',
  'namespace',
  'owner',
  'topology',
  'queueSpec',
  'claim',
] as const;

export type HintEvent = (typeof SCREENED | typeof UNSCREENED)[number] & keyof ClusterEvents;

/** A queueing hint: what could let a waiting unit start. A change to its own pods or groups always queues it afresh. */
export interface Hint {
  readonly events: readonly HintEvent[];
  readonly at?: number | undefined;
  /** What it lacks, if a screen can tell whether it still does. */
  readonly lacks?: 'room' | 'quota' | undefined;
  /** Equal for units of which a screen can judge all by the best-ranked one. */
  readonly cohort?: string | undefined;
  /** Whether room freed anywhere may complete what evictions alone could not. */
  readonly evicts?: boolean | undefined;
  /** Whether another unit's bind or reservation could make its message untrue, without helping it. */
  readonly isVolatile?: boolean | undefined;
}

export function mergeHints(a: Hint, b: Hint | undefined): Hint {
  if (!b) return a;
  const at = a.at === undefined || b.at === undefined ? (a.at ?? b.at) : Math.min(a.at, b.at);
  return { ...a, events: [...a.events, ...b.events], at, lacks: a.lacks ?? b.lacks, evicts: a.evicts ?? b.evicts };
}

/** Cheap tests that fail only units that an attempt would not help. They are good until the cache changes. */
export interface Screening {
  /** False if neither the unit nor any behind it in its cohort would pass. */
  passesCohort(first: Unit, hint: Hint): boolean;
  passes(unit: Unit, hint: Hint): boolean;
  /** Whether one of these pods, by coming or going, may have changed what the unit's constraints allow. */
  isCrossed(unit: Unit, pods: Iterable<Pod>): boolean;
}
