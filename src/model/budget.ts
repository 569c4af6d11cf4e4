// What protects a pod from preemption.
import type { ApiObject } from './kinds.js';
import { fields, integer, text } from './raw.js';
import { parseLabelSelector } from './selector.js';
import type { Selector } from './types.js';

/** The value of `system-cluster-critical`. No user's class may reach it. */
const CRITICAL_PRIORITY = 2_000_000_000;

export const isCritical = (priority: number): boolean => priority >= CRITICAL_PRIORITY;

/** A PodDisruptionBudget. */
export interface Budget {
  readonly namespace: string;
  /** Undefined selects no pod. As in kube-scheduler, so does an empty selector. */
  readonly selector: Selector | undefined;
  readonly allowed: number;
  /** Names of the pods that `allowed` already leaves out. */
  readonly disrupted: ReadonlySet<string>;
}

export function parseBudget(object: ApiObject): Budget {
  const selector = parseLabelSelector(fields(object.spec).selector);
  const status = fields(object.status);
  return {
    namespace: text(object.metadata.namespace) ?? 'default',
    selector: selector?.length ? selector : undefined,
    allowed: integer(status.disruptionsAllowed) ?? 0,
    disrupted: new Set(Object.keys(fields(status.disruptedPods))),
  };
}
