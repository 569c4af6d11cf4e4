import type { ApiObject } from '../../../model/kinds.js';
import { type Fields, fields, quote } from '../../../model/raw.js';
import { fieldsAt } from '../../objects.js';

// What an operator would make of one of its jobs.

export interface Role {
  /** As in Volcano's `task-spec`. */
  readonly name: string;
  readonly template: Fields;
  readonly count: number;
  podName(index: number): string;
  labels?(index: number): Record<string, string>;
  /** Its pods appear only once the others run, so they are not the ones that make up the minimum. */
  readonly isLater?: boolean;
}

export interface Group {
  readonly name: string;
  readonly roles: readonly Role[];
  /** Undefined if the pods are placed singly. */
  readonly minimum: number | undefined;
  /** `all` stands for the requests of every pod. */
  readonly minResources?: Fields | 'all' | undefined;
  readonly queue?: unknown;
  readonly priorityClassName?: unknown;
  /** More of a Volcano PodGroup's spec. With it the group is Volcano's. */
  readonly volcano?: Fields | undefined;
  readonly schedulerName?: string | undefined;
}

export interface Blueprint {
  readonly groups: readonly Group[];
  /** What the simulator had to assume, beyond what the job says. */
  readonly assumed?: readonly (string | false | undefined)[];
}

/** `find` looks up another object of the input. */
export type Operator = (
  job: ApiObject,
  spec: Fields,
  find: (kind: string, name: unknown) => ApiObject | undefined,
) => Blueprint;

export const GANG_SCHEDULING_IS_ON = 'its operator is set up for gang scheduling';

export const sizeOfRoles = (roles: readonly Role[]): number => roles.reduce((sum, { count }) => sum + count, 0);

/** A count from a job's spec. */
export function countOf(value: unknown, otherwise: number): number {
  const count = Number(value ?? otherwise);
  if (!Number.isSafeInteger(count) || count < 0)
    throw new Error(`a number of pods must be a whole number of 0 or more, not ${quote(value)}`);
  return count;
}

/** A template with more in its pod's spec. What the template says itself comes first. */
export const withDefaults = (template: unknown, defaults: Fields): Fields => ({
  ...fields(template),
  spec: { ...defaults, ...fieldsAt(template, 'spec') },
});

/** Batch pods end. */
export const ending = (template: unknown): Fields => withDefaults(template, { restartPolicy: 'Never' });
