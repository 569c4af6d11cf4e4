// What a commit asks of the scheduler, which alone writes the ledger, and what it answers.
import type { Failure } from '../../kube/api.js';
import type { PodGroup } from '../../model/gang.js';
import type { ApiObject } from '../../model/kinds.js';
import type { Pod } from '../../model/types.js';

export interface CommitHost {
  /** The newest version that the watch has shown, or undefined once the pod has gone. */
  pod(uid: string): Pod | undefined;
  /** The node on which the member is charged, if that node is still there and still takes it. Cheap. */
  roomFor(pod: Pod): string | undefined;
  /** Whether the pod was to join a started gang that has since lost its last live member. It then has no room. */
  isOrphaned(pod: Pod): boolean;
  /** Places a member whose room has gone again. Undefined if no node takes it for now. */
  placeAgain(pod: Pod): Promise<string | undefined>;
  /** Reports that the pod is bound, perhaps by another scheduler and to another node. */
  bound(pod: Pod, node: string): void;
  /** A bind failed, with a message for the pod. */
  refused(pod: Pod, message: string): void;
  /** A fresh read showed that the group has changed, or, with no object, gone. */
  groupChanged(group: PodGroup, object: ApiObject | undefined): void;
}

/** The device plugins of nodes with cards. Some serve one pod at a time, and are told which by a lock. */
export interface NodeAgents {
  /** What the pod's bind must carry for the plugin. */
  annotations(pod: Pod, node: string): Readonly<Record<string, string>> | undefined;
  needsLock(pod: Pod, node: string): boolean;
  /** Resolves with nothing if the pod now has the node, or else with what has it, or with the failure. */
  lock(pod: Pod, node: string): Promise<string | Failure | undefined>;
  /** The commit will send no bind under this lock. It is released if the pod turns out to be unbound. */
  unlock(pod: Pod): void;
  /** Resolves when one of these nodes may have come free, or after `mostMs`. */
  whenFree(nodes: readonly string[], mostMs: number): Promise<void>;
}

/** The volume and device claims of a whole plan. */
export interface Claims {
  /** Resolves once every member's claims are settled, or with the reason why they cannot be. */
  settle(stopping: AbortSignal): Promise<string | undefined>;
  /** Gives back what was taken for members that were never bound. */
  giveBack(unbound: readonly Pod[]): Promise<void>;
}

/** How a commit ended. No bind is then in flight, and `host.bound` has been called for each that succeeded. */
export type Outcome =
  | { readonly result: 'completed' }
  /** Nothing was bound, through no fault of the unit: a member, group or node changed, or tutti is stopping. */
  | { readonly result: 'stale' }
  /** Nothing was bound, because a bind, a probe or a claim was refused. */
  | { readonly result: 'refused'; readonly message: string }
  /** Some members are bound and another has gone. A replacement may yet complete the unit. */
  | { readonly result: 'broken'; readonly commitId: string }
  /** The commit timed out. Its bound members have been deleted, unless the plan forbade that. */
  | { readonly result: 'rolled_back'; readonly message: string };
