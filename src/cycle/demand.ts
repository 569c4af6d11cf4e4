// How many of a waiting unit's pods may ask an autoscaler for nodes: as many as its caps would let start.
import type { Cache } from '../cache/cache.js';
import type { Demand } from '../cache/quota/demands.js';
import { describeExcess, type Excess } from '../cache/quota/limits.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { chargedFor } from '../plan/later-members.js';
import type { BeyondCap } from './decision.js';

/** Under the unit's view. A `status` means that not even its minimum may ask. */
export function demandFor({ quotas }: Cache, unit: Unit): { status?: Status; demand?: Demand; beyondCap?: BeyondCap } {
  const describe = (excess: Excess): Status =>
    describeExcess(quotas.usage.tree, excess, 'in use or wanted by pods ahead of it that wait for nodes');
  const members = new Set(unit.members);
  const spare = unit.pods.filter((pod) => !members.has(pod));
  const asking = (more: number): readonly Pod[] =>
    chargedFor(unit, more === 0 ? unit.members : [...unit.members, ...spare.slice(0, more)]);
  let excess = quotas.demands.excess(unit, asking(0));
  if (excess) return { status: describe(excess) };

  let allowed = 0;
  for (let tooMany = spare.length + 1; tooMany - allowed > 1;) {
    const more = (allowed + tooMany) >> 1;
    const over = quotas.demands.excess(unit, asking(more));
    if (over) [tooMany, excess] = [more, over];
    else allowed = more;
  }
  const demand = { unit, quota: quotas.partsOf(asking(allowed)) };
  if (!excess) return { demand };
  return { demand, beyondCap: { uids: new Set(spare.slice(allowed).map(({ uid }) => uid)), status: describe(excess) } };
}
