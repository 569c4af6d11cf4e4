// The order in which a unit's members are placed.
import { inUnits, isAccelerator } from '../model/quantity.js';
import type { Pod, Shape } from '../model/types.js';

/** Pods with one shape and one profile, in the order in which each kind first appears. */
export function groupAlike(pods: readonly Pod[]): Pod[][] {
  if (pods.length === 1) return [[pods[0]!]];
  const groups: Pod[][] = [];
  const byShape = new Map<Shape, Pod[][]>();
  let last: Pod[] | undefined;
  for (const pod of pods) {
    if (last?.[0]!.shape !== pod.shape || last[0]!.schedulerName !== pod.schedulerName) {
      const known = byShape.get(pod.shape) ?? [];
      last = known.find(([first]) => first!.schedulerName === pod.schedulerName);
      if (!last) {
        groups.push((last = []));
        byShape.set(pod.shape, [...known, last]);
      }
    }
    last.push(pod);
  }
  return groups;
}

function bulk({ requests }: Shape): number[] {
  let extended = 0;
  for (const [name, amount] of requests) if (isAccelerator(name)) extended += inUnits(name, amount);
  return [extended, Number(requests.get('cpu') ?? 0n), Number(requests.get('memory') ?? 0n)];
}

function sortedBy(groups: readonly Pod[][], rank: (shape: Shape) => number[]): Pod[][] {
  if (groups.length === 1) return [groups[0]!];
  const ranked = groups.map((group) => ({ group, rank: rank(group[0]!.shape) }));
  ranked.sort((a, b) => a.rank.reduce((order, value, index) => order || value - b.rank[index]!, 0));
  return ranked.map(({ group }) => group);
}

/** Large members first, so that small ones do not take the only nodes that suit them. Pods with affinity come last. */
export const hardestFirst = (groups: readonly Pod[][]): Pod[][] =>
  sortedBy(groups, (shape) => [Math.sign(shape.podAffinity.near.length), ...bulk(shape).map((amount) => -amount)]);

export const smallestFirst = (groups: readonly Pod[][]): Pod[][] => sortedBy(groups, bulk);
