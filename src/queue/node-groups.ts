// Adds a queue's affinity to node groups to the pods of its units, so that every plan sees it as their own.
import type { Cache } from '../cache/cache.js';
import { keyOf } from '../model/intern.js';
import type { NodeAffinity, Pod, Shape } from '../model/types.js';
import type { Unit } from '../model/unit.js';

const confinedShapes = new WeakMap<NodeAffinity, WeakMap<Shape, Shape>>();

export function withNodeGroups({ quotas: { usage } }: Cache, unit: Unit): Unit {
  const affinityOf = (pod: Pod): NodeAffinity | undefined => usage.routeOf(pod).leaf?.nodeAffinity;
  if (!usage.tree.hasNodeGroups || !unit.pods.some(affinityOf)) return unit;
  const confined = new Map(
    unit.pods.map((pod) => {
      const affinity = affinityOf(pod);
      return [pod, affinity ? { ...pod, shape: confine(pod.shape, affinity) } : pod];
    }),
  );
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
  known.set(shape, confined);
  return confined;
}
