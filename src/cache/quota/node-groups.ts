// Adds a queue's affinity to node groups to the pods of its units, so that every plan sees it as their own.
import { keyOf } from '../../model/intern.js';
import type { NodeAffinity, Pod, Shape } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import type { Cache } from '../cache.js';

const confinedShapes = new WeakMap<NodeAffinity, WeakMap<Shape, Shape>>();

export function inNodeGroups({ quotas: { usage } }: Cache, pod: Pod): Pod {
  const affinity = usage.tree.hasNodeGroups && usage.routeOf(pod).leaf?.nodeAffinity;
  return affinity ? { ...pod, shape: confine(pod.shape, affinity) } : pod;
}

export function withNodeGroups(cache: Cache, unit: Unit): Unit {
  const { usage } = cache.quotas;
  if (!usage.tree.hasNodeGroups || !unit.pods.some((pod) => usage.routeOf(pod).leaf?.nodeAffinity)) return unit;
  const confined = new Map(unit.pods.map((pod) => [pod, inNodeGroups(cache, pod)]));
  const swap = (pods: readonly Pod[]): Pod[] => pods.map((pod) => confined.get(pod) ?? pod);
  const needs = unit.needs.map((need) => ({ ...need, waiting: swap(need.waiting), chosen: swap(need.chosen) }));
  return { ...unit, needs, members: swap(unit.members), pods: swap(unit.pods) };
}

function confine(shape: Shape, affinity: NodeAffinity): Shape {
  if (!confinedShapes.has(affinity)) confinedShapes.set(affinity, new WeakMap());
  const known = confinedShapes.get(affinity)!;
  if (known.has(shape)) return known.get(shape)!;
  const [own, [rule] = []] = [shape.nodeAffinity, affinity.required];
  const nodeSelector = [...shape.nodeSelector, ...(rule?.labels ?? [])];
  const nodeAffinity = { required: own.required, preferred: [...own.preferred, ...affinity.preferred] };
  const confined = { ...shape, nodeSelector, nodeAffinity, nodeRulesKey: keyOf([shape.nodeRulesKey, affinity]) };
  known.set(shape, confined).set(confined, confined);
  return confined;
}
