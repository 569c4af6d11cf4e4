import type { Shape } from './types.js';

/** The keys are the tenants' to choose, so each shape remembers only this many. */
const MOST_VARIANTS = 1024;

const variants = new WeakMap<Shape, Map<string | number, Shape>>();

/** The shape with some parts changed, as one object for each key. */
export function variantOf(shape: Shape, key: string | number, changes: () => Partial<Shape>): Shape {
  let known = variants.get(shape);
  if (!known || known.size > MOST_VARIANTS) variants.set(shape, (known = new Map<string | number, Shape>()));
  let variant = known.get(key);
  if (!variant) known.set(key, (variant = { ...shape, ...changes() }));
  return variant;
}
