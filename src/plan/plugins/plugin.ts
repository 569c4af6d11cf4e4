import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Profile } from '../../model/settings.js';
import type { Pod } from '../../model/types.js';

/** A rule's PreFilter state on one pod, read from the cluster as it is when each part is called. */
export interface PreFilterState {
  /** Fails nodes in a way that placing more pods can never undo. */
  exclude?(codes: Pointer, arena: Arena): void;
  /** Fails nodes that placing more pods might open up. It comes first, as its reasons do in kube-scheduler. */
  filter?(codes: Pointer, arena: Arena): void;
  /** Adds to the keys of the nodes that the mask `feasible` passes. */
  score?(keys: Pointer, feasible: Pointer, arena: Arena): void;
}

/** A placement rule whose answer for a node depends on more than that node's resources. */
export interface Plugin {
  /** Undefined when the rule has nothing to say, which lets the pod take the fast path. */
  preFilter(pod: Pod, profile: Profile): PreFilterState | undefined;
}

export const INT_MAX = 2 ** 31 - 1;
