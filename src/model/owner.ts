// The Services and controllers whose selectors give a pod its default spreading.
import type { ApiObject } from './kinds.js';
import { fields } from './raw.js';
import { parseLabelMap, parseLabelSelector } from './selector.js';
import type { Selector } from './types.js';

export type SelectorOwnerKind = 'service' | 'replicaSet' | 'statefulSet' | 'replicationController';

/** Undefined if the selector is absent, empty or invalid, since it then adds nothing. */
export function parseSelectorOwner(kind: SelectorOwnerKind, object: ApiObject): Selector | undefined {
  const parse = kind === 'service' || kind === 'replicationController' ? parseLabelMap : parseLabelSelector;
  const selector = parse(fields(object.spec).selector);
  return selector?.length ? selector : undefined;
}
