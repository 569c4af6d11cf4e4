// Evictions that bring a queue back under its cap, wherever the victims run.
import type { Excess } from '../../cache/quota/limits.js';
import type { NodeInfo } from '../../cache/nodes.js';
import { breakersFirst } from './clearing.js';
import type { SearchContext, Scenario } from './scenario.js';
import { dearestFirst } from './victims.js';

const shortfallOf = (excess: readonly Excess[]): bigint => excess.reduce((sum, { short }) => sum + short, 0n);

/** Whether the unit then passes every limit. Nothing may be placed yet. */
export function freeQuota(scenario: Scenario): boolean {
  const { planner, unit, victims, examined } = scenario.context;
  const { quotas } = planner.cache;
  const excessNow = (): Excess[] =>
    quotas.excess(unit.members).filter(({ queue }) => queue.parent ?? unit.kind !== 'admission');
  let excess = excessNow();
  if (excess.length === 0) return true;
  if (excess.some(({ wanted, limit }) => wanted > limit)) return false;

  const nodes = nodesWithVictims(scenario.context);
  for (const nodeInfo of nodes) examined.set(nodeInfo, []);
  const offered = [...new Set(nodes.flatMap((nodeInfo) => victims.on(nodeInfo, scenario)))].sort(dearestFirst);
  for (const offer of breakersFirst(scenario, offered).toReversed()) {
    const group = victims.renew(offer, scenario);
    if (!group) continue;
    scenario.take(group);
    const left = excessNow();
    if (left.length === 0) return true;
    if (shortfallOf(left) < shortfallOf(excess)) excess = left;
    else scenario.spare(group);
  }
  return false;
}

export function nodesWithVictims({ victimIndex, victims: { policy, grounds } }: SearchContext): NodeInfo[] {
  const nodes = [...victimIndex.queues()].flatMap((queue) => [
    ...victimIndex.nodesBelow(queue, policy.ceilingIn(queue, grounds)),
  ]);
  return [...new Set(nodes)].sort((a, b) => (a.name < b.name ? -1 : 1));
}
