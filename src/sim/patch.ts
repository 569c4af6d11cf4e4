import { isFields, type Fields } from '../model/raw.js';
import { fieldsList } from './objects.js';

/** The lists of a pod that a strategic patch merges, with the field that identifies an item. */
const MERGE_KEYS = new Map([
  ['conditions', 'type'],
  ['ownerReferences', 'uid'],
  ['resourceClaimStatuses', 'name'],
  ['schedulingGates', 'name'],
]);

/** A JSON merge patch, or a strategic one. What the patch does not touch is shared with `target`. */
export function applyPatch(target: unknown, patch: unknown, strategic: boolean): unknown {
  if (!isFields(patch)) return patch;
  const fields = new Map(isFields(target) ? Object.entries(target) : []);
  for (const [field, value] of Object.entries(patch)) {
    if (value === undefined || (strategic && field.startsWith('$'))) continue;
    const key = strategic && Array.isArray(value) ? MERGE_KEYS.get(field) : undefined;
    if (value === null) fields.delete(field);
    else if (key) fields.set(field, mergeItems(fieldsList(fields.get(field)), fieldsList(value), key));
    else fields.set(field, applyPatch(fields.get(field), value, strategic));
  }
  return Object.fromEntries(fields);
}

function mergeItems(items: readonly Fields[], patches: readonly Fields[], key: string): unknown[] {
  const merged = new Map<unknown, unknown>(items.map((item) => [item[key], item]));
  for (const patch of patches) {
    if (patch.$patch === 'delete') merged.delete(patch[key]);
    else merged.set(patch[key], applyPatch(merged.get(patch[key]), patch, true));
  }
  return [...merged.values()];
}
