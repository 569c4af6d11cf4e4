import type { Status } from '../model/types.js';

/** The facts about a gang from which each dialect's status is derived. */
export interface GroupProgress {
  /** Pods that exist and are not terminating. */
  readonly members: number;
  /** Members that are confirmed bound and have not finished. */
  readonly bound: number;
  readonly running: number;
  readonly succeeded: number;
  readonly failed: number;
  /** The gang has been whole, and has a live member. */
  readonly started: boolean;
  /** Its queue has let it in, so its controller may create pods. */
  readonly admitted: boolean;
  /** The members' controller, as `name` or `namespace/name`. */
  readonly owner: string | undefined;
  readonly wait: Status | undefined;
  /** A mistake in the group that does not hold it up. */
  readonly warning?: { readonly message: string; readonly schedulerName: string } | undefined;
}
