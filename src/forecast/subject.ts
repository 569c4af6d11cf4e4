import type { Cache } from '../cache/cache.js';
import type { PodGroup } from '../model/gang.js';
import type { Pod } from '../model/types.js';
import { isGang, type Unit } from '../model/unit.js';

/** Where a unit's forecast is written: on its PodGroup or, if it has none, on its first waiting member. */
export function subjectOf({ gangs, pods }: Cache, unit: Unit): Pod | PodGroup | undefined {
  if (unit.surplus) return undefined;
  return (isGang(unit) ? gangs.get(unit.key)?.group : undefined) ?? pods.get((unit.members[0] ?? unit.pods[0]!).uid);
}
