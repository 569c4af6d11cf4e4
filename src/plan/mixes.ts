// The different ways to make up a minimum from members that are not all alike.
import type { Pod } from '../model/types.js';

/** Every choice of `size` pods, counting the pods of one group as interchangeable. Earlier groups come first. */
export function mixesOf(groups: readonly (readonly Pod[])[], size: number): Generator<Pod[]> {
  const total = groups.reduce((sum, { length }) => sum + length, 0);
  const kinds = groups.flatMap((group) => {
    const byPart = new Map<string, Pod[]>();
    for (const pod of group) {
      const part = `${pod.membership!.gang} ${pod.membership!.role}`;
      if (!byPart.has(part)) byPart.set(part, []);
      byPart.get(part)!.push(pod);
    }
    return [...byPart.values()];
  });

  // It recurses only on kinds that it takes from, so no deeper than `size`.
  function* from(first: number, wanted: number, left: number): Generator<Pod[]> {
    if (wanted === 0) return yield [];
    for (let index = first; left >= wanted; index++) {
      const kind = kinds[index]!;
      left -= kind.length;
      for (let count = Math.min(wanted, kind.length); count >= Math.max(1, wanted - left); count--)
        for (const rest of from(index + 1, wanted - count, left)) yield kind.slice(0, count).concat(rest);
    }
  }
  return from(0, size, total);
}
