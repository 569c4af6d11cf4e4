// The fewest nodes and the least quota with which a rehearsal starts the unit.
import type { NodeInfo } from '../../cache/nodes.js';
import { formatQuantity } from '../../model/quantity.js';
import type { QuotaRaise, Remedy } from './explanation.js';
import { Copies } from './more-nodes.js';
import { type Lack, quotaLacking, Raises } from './more-quota.js';
import type { Rehearsal } from './rehearsal.js';

/** A node for each waiting pod is enough, unless `minResources` ask for more. */
const NODES_TRIED = { least: 1024, most: 16_384 };
/** After this many raises by just what is lacking, each is four times the last. */
const EXACT_STEPS = 4;

export async function findRemedy(rehearsal: Rehearsal, models: readonly NodeInfo[]): Promise<Remedy | null> {
  const quota = await quotaToStart(rehearsal);
  if (quota) return { nodes: null, quota };
  for (const model of models) {
    const remedy = await withCopiesOf(model, rehearsal);
    if (remedy) return remedy;
  }
  return null;
}

/** Undefined if no quota would do. Units ahead may take what is added, so it adds until enough is left. */
async function quotaToStart(rehearsal: Rehearsal): Promise<QuotaRaise[] | undefined> {
  const {
    decider: { planner },
    unit,
  } = rehearsal;
  const raises = new Raises(planner);
  const lacking = (): Lack | undefined => {
    planner.begin().view(unit);
    return quotaLacking(planner.cache, unit);
  };
  let steps = 0;
  let outcome: 'starts' | 'stuck' | undefined;
  while (!outcome && !rehearsal.isSpent) {
    outcome = await rehearsal.run(({ decision: { type } }) => {
      if (type !== 'bind' && type !== 'admit') {
        const lack = lacking();
        if (!lack) return 'stuck';
        raises.add({ ...lack, short: lack.short << BigInt(2 * Math.max(0, ++steps - EXACT_STEPS)) });
      } else if (steps > EXACT_STEPS) {
        // The strides went too far. This turn shows how much was used, and the next run checks that it is enough.
        raises.undo();
        for (let lack; (lack = lacking());) raises.add(lack);
        steps = 0;
      } else return 'starts';
      return undefined;
    });
  }
  const quota = raises.undo();
  return outcome === 'starts' ? quota : undefined;
}

/** Doubles the count until it is enough, and then halves the gap. */
async function withCopiesOf(model: NodeInfo, rehearsal: Rehearsal): Promise<Remedy | undefined> {
  const { planner } = rehearsal.decider;
  const most = Math.min(NODES_TRIED.most, Math.max(NODES_TRIED.least, 2 * planner.cache.pods.waitingCount));
  const copies = new Copies(planner, model);
  let tooFew = 0;
  let enough: { readonly count: number; readonly quota: QuotaRaise[] } | undefined;
  while (!rehearsal.isSpent && (enough ? enough.count - tooFew > 1 : tooFew < most)) {
    const count: number = enough ? (tooFew + enough.count) >> 1 : Math.min(most, 2 * tooFew || 1);
    copies.resize(count);
    const quota = await quotaToStart(rehearsal);
    if (quota) enough = { count, quota };
    else tooFew = count;
  }
  copies.resize(0);
  if (!enough) return undefined;
  const amounts = [...model.node!.allocatable].flatMap(([name, amount]) =>
    amount > 0n ? [[name, formatQuantity(name, amount)] as const] : [],
  );
  const nodes = { count: enough.count, like: model.name, allocatable: Object.fromEntries(amounts) };
  return { nodes, quota: enough.quota };
}
