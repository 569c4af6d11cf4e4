import { compareText } from '../../model/intern.js';
import { inUnits, isAccelerator } from '../../model/quantity.js';
import type { Resources } from '../../model/types.js';

/** Nodes choose the names of resources, so the number shown has a limit. */
const MOST_RESOURCES = 32;
const TELLING_RESOURCES = [/\/(gpu|tpu|npu|neuron|gaudi)$/, /^cpu$/, /^memory$/, /\//];

export const naturally = new Intl.Collator('en', { numeric: true }).compare;

/** In the order of the first pattern that each matches. */
export function mostTelling(names: Iterable<string>, patterns: readonly RegExp[], most: number): string[] {
  const rank = (name: string): number => [...patterns, /^/].findIndex((pattern) => pattern.test(name));
  return [...names].sort((a, b) => rank(a) - rank(b) || compareText(a, b)).slice(0, most);
}

export const mostTellingResources = (names: Iterable<string>, most = MOST_RESOURCES): string[] =>
  mostTelling(names, TELLING_RESOURCES, most);

/** `nvidia.com/gpu` and its like. Other extended resources, such as network adapters, are not GPUs. */
export function gpusIn(amounts: Resources): number {
  let gpus = 0;
  for (const [name, amount] of amounts) if (isAccelerator(name) && name.endsWith('/gpu')) gpus += inUnits(name, amount);
  return gpus;
}
