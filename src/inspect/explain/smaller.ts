import { NO_RESOURCES } from '../../model/quantity.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import { groupAlike } from '../../plan/order.js';
import { type Planner, starts } from '../../plan/planner.js';
import { requestsOf } from '../view/jobs.js';
import { gpusIn } from '../view/resources.js';
import type { Explanation } from './explanation.js';

/** The most members, fewer than its minimum, with which a gang could start under the present view. */
export async function smallerSizeOf(planner: Planner, unit: Unit): Promise<Explanation['smallerSize']> {
  const [need, ...linked] = unit.needs;
  if (unit.kind !== 'minimum' || !need || linked.length > 0 || unit.blocked) return null;
  // A job shrinks by its workers, which are the most numerous, and keeps its launcher or its head.
  const groups = groupAlike(unit.members).sort((a, b) => a.length - b.length);
  const ordered = groups.flat();
  let [tooFew, tooMany] = [ordered.length - groups.at(-1)!.length, ordered.length];
  let best: Pod[] | undefined;
  while (tooMany - tooFew > 1) {
    const count = (tooFew + tooMany) >> 1;
    const members = ordered.slice(0, count);
    const spec = { ...need.spec, minimum: count, roles: NONE, minResources: NO_RESOURCES };
    const needs = [{ ...need, spec, waiting: members, chosen: members }];
    if (starts(await planner.search({ ...unit, needs, members, pods: members }))) [best, tooFew] = [members, count];
    else tooMany = count;
  }
  return best ? { members: best.length, gpus: gpusIn(requestsOf(best)) } : null;
}
