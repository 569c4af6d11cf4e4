import type { ApiObject } from './kinds.js';
import { type Fields, fields, text } from './raw.js';
import type { Labels } from './types.js';

const NO_LABELS: Labels = new Map();
let latest = NO_LABELS;

/** Returns `previous` if it still holds. The pods of a job arrive together, so they share the latest map. */
export function labelsOf(object: ApiObject, previous?: Labels): Labels {
  const written = fields(object.metadata.labels);
  if (previous && agrees(previous, written)) return previous;
  if (agrees(latest, written)) return latest;
  const labels = new Map<string, string>();
  for (const key in written) labels.set(key, text(written[key]) ?? '');
  return labels.size === 0 ? NO_LABELS : (latest = labels);
}

function agrees(labels: Labels, written: Fields): boolean {
  let count = 0;
  for (const key in written) {
    if (labels.get(key) !== written[key]) return false;
    count++;
  }
  return count === labels.size;
}
