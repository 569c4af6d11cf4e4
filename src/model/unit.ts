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
  /**
   * `repair` is the shortfall of a started gang, and `unfinished` that of a commit that was cut short. `admission` is
   * a Volcano group with no pods yet: its one pod is a stand-in that asks for the group's `minResources`.
   */
  readonly kind: 'lone' | 'surplus' | 'minimum' | 'repair' | 'unfinished' | 'admission';
  /** Set if its gang has its minimum without these members. */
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
  /** The time by which it is ordered: `createdAt`, and under `order: shortest` later by its size. */
  readonly rankedAt: number;
  /** How long after its start it is sure to be gone. Undefined if that cannot be enforced. */
  readonly runMs: number | undefined;
  /** `namespace/name`, which breaks ties in age. */
  readonly label: string;
  /** Set if it cannot be planned as it stands. */
  readonly blocked: Status | undefined;
  /** It is left alone until then. */
  readonly notBefore: number;
}

/** Whether the unit speaks for whole gangs, and not for one pod or subgroup. */
export const isGang = ({ kind }: Unit): boolean => kind !== 'lone' && kind !== 'surplus';

/** Such as `gang team/train` or `pod team/web-0`. */
export const describeUnit = (unit: Unit): string => `${isGang(unit) ? 'gang' : 'pod'} ${unit.label}`;

/** Whether the unit replaces members that a running gang has lost. */
export const isReplacement = ({ kind, surplus }: Unit): boolean => kind === 'repair' && !surplus;

/** How many real pods wait on the unit. */
export const sizeOf = ({ kind, pods }: Unit): number => (kind === 'admission' ? 0 : pods.length);

/** Unfinished commits first, then by priority. Within one: replacements, minimums and surplus, each by `rankedAt`. */
export function compareUnits(a: Unit, b: Unit): number {
  return (
    Number(b.kind === 'unfinished') - Number(a.kind === 'unfinished') ||
    b.priority - a.priority ||
    Number(isReplacement(b)) - Number(isReplacement(a)) ||
    Number(a.surplus ?? false) - Number(b.surplus ?? false) ||
    a.rankedAt - b.rankedAt ||
    a.createdAt - b.createdAt ||
    (a.label === b.label ? (a.key < b.key ? -1 : 1) : a.label < b.label ? -1 : 1)
  );
}
