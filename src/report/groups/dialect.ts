import type { PodGroup } from '../../model/gang.js';
import type { GroupProgress } from '../progress.js';

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False';
  readonly reason: string;
  readonly message: string;
  /** Stands for the message when deciding whether to write again. */
  readonly cause?: string | undefined;
  /** Fields that only this dialect's conditions have. */
  readonly extra?: object;
}

/** The part of a group's status that tutti writes. */
export interface Summary {
  readonly phase?: string;
  readonly counts?: Readonly<Record<string, number>>;
  readonly conditions?: readonly Condition[];
  /** Written only if the group has no such field yet. */
  readonly occupiedBy?: string | undefined;
  /** Whether the group should have a `scheduleStartTime`. */
  readonly scheduling?: boolean;
}

export interface StatusDialect {
  readonly hasSubresource: boolean;
  /** The list that holds tutti's conditions, and their types. Conditions of other types are left as they are. */
  readonly conditions?: { readonly field: string; readonly types: readonly string[] };
  /** A phase that tutti does not let a group fall back to, whoever writes it. */
  readonly blockingPhase?: string;
  summarize(group: PodGroup, progress: GroupProgress, previous: Summary | undefined): Summary;
}

export type Stored = Readonly<Record<string, unknown>>;

export function storedStatus({ status }: PodGroup): Stored {
  return typeof status === 'object' && status !== null ? (status as Stored) : {};
}

export function conditionsIn(status: Stored, field: string): Stored[] {
  const list = status[field];
  return Array.isArray(list) ? (list as unknown[]).filter((item): item is Stored => Boolean(item)) : [];
}

/** How many members make the group whole. A minimum of 0 counts as 1, or an empty group would be running. */
export const quorum = (group: PodGroup): number => Math.max(1, group.spec.minimum);

/** Whether every member has succeeded or failed. */
export const hasEnded = ({ members, succeeded, failed }: GroupProgress): boolean => members === succeeded + failed;

/** Whether enough members are bound, or have run to their end, right now. */
export function isWhole(group: PodGroup, { bound, succeeded }: GroupProgress): boolean {
  return bound + succeeded >= quorum(group);
}
