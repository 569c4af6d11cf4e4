import type { GangId, GangSpec, QueueId } from './gang.js';
import type { Profile } from './settings.js';
import type { Pod, Status } from './types.js';

/** What one gang of a unit lacks. */
export interface Need {
  readonly gang: GangId;
  readonly spec: GangSpec;
  /** Members that already count towards the minimum. */
  readonly counted: readonly Pod[];
  /** Every member that could be chosen, best first. */
  readonly waiting: readonly Pod[];
  readonly chosen: readonly Pod[];
}

/** What is queued and planned as one: a lone pod, a surplus member, or the minimums of linked gangs. */
export interface Unit {
  /** A pod's UID, or the id of its first gang. */
  readonly key: string;
  /** Its key and the ids of its gangs, by which reservations know their owner. */
  readonly names: readonly string[];
  /** `repair` is the shortfall of a started gang, and `unfinished` that of a commit that was cut short. */
  readonly kind: 'lone' | 'surplus' | 'minimum' | 'repair' | 'unfinished';
  /** Set on a `repair` whose members restore nothing that was lost, so that it takes its turn. */
  readonly surplus?: boolean;
  /** Empty for a lone pod or a surplus member. */
  readonly needs: readonly Need[];
  /** The pods that must start together. */
  readonly members: readonly Pod[];
  /** Every pod that waits on this unit, chosen or not. Never empty. */
  readonly pods: readonly Pod[];
  readonly profile: Profile;
  readonly queue: QueueId;
  readonly priority: number;
  readonly createdAt: number;
  /** `namespace/name`, which breaks ties in age. */
  readonly label: string;
  /** Set if it cannot be planned as it stands. */
  readonly blocked: Status | undefined;
  /** It is left alone until then. */
  readonly notBefore: number;
}
