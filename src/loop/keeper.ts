import type { Unit } from '../model/unit.js';
import type { Status } from '../model/types.js';
import type { Adviser } from '../plan/planner.js';
import type { Placement } from '../plan/trial.js';
import type { Wake } from '../queue/scheduling-queue.js';

/** What a keeper has to say of a unit that found no room. */
export interface Word {
  /** Replaces the reason so far. */
  readonly wait?: Status;
  /** Added to what would wake the unit anyway. */
  readonly wake?: Wake;
  /** True if room is now on its way, so that later keepers are told not to keep more. */
  readonly provided?: boolean;
}

/** Makes or keeps room for units: preemption, holds, and `minResources`. Only a leader calls it, within a round. */
export interface Keeper extends Adviser {
  /** Once, when a new leader has caught up: rebuild from the cluster whatever must outlive a restart. */
  takeOver?(): void;
  /** At the start of every round, after events are applied. It must cost nothing when there is nothing to do. */
  review?(): void;
  /** The unit does not fit. The ledger shows the reservations that apply to it. */
  stuck?(unit: Unit, wait: Status, provided: boolean): Word | undefined | Promise<Word | undefined>;
  /** A queue holds the unit up. A keeper that has this is not told `dropped`. */
  capped?(unit: Unit, wait: Status): Word | undefined | Promise<Word | undefined>;
  /** The unit has been charged to these placements, and its commit is under way. */
  started?(unit: Unit, placements: readonly Placement[]): void;
  /** Its commit has ended without binding all of it, and has given back the placements. */
  failed?(unit: Unit): void;
  /** The unit has gone, or now waits for something other than room. */
  dropped?(key: string): void;
}
