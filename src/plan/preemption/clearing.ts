// The cheapest evictions that let one more pod on to one node. For lone victims this is kube-scheduler's choice.
import type { QuotaDemand } from '../../cache/quota/limits.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Budget } from '../../model/budget.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { copiesIn } from './sizes.js';
import type { Scenario } from './scenario.js';
import type { VictimGroup, Victim } from './victims.js';

export interface Clearing {
  readonly groups: readonly VictimGroup[];
  readonly breaks: number;
  /** How many such pods the node then has room for. */
  readonly placements: number;
}

export function clear(scenario: Scenario, pod: Pod, nodeInfo: NodeInfo): Clearing | undefined {
  const { victims, sizes, examined } = scenario.context;
  examined.set(nodeInfo, NONE);
  if (scenario.fits(pod, nodeInfo))
    return { groups: NONE, breaks: 0, placements: copiesIn(scenario.room(nodeInfo), sizes.of(pod)) };
  const offered = victims.on(nodeInfo, scenario);
  const clearing = choose(scenario, pod, nodeInfo, offered);
  if (!clearing || !victims.grounds.includes('reclaim')) return clearing;
  // Each could be reclaimed on its own, but together they may take a queue further below its share than it has to go.
  if (withinShares(scenario, clearing.groups).length === clearing.groups.length) return clearing;
  return choose(scenario, pod, nodeInfo, withinShares(scenario, offered));
}

/** Those that can go, cheapest first, while their queues are still above their shares. The order is kept. */
function withinShares({ context }: Scenario, groups: readonly VictimGroup[]): VictimGroup[] {
  const lost: QuotaDemand = new Map();
  return groups
    .toReversed()
    .filter((group) => !group.reclaimed || context.victims.policy.mayReclaim(group.uses, lost))
    .reverse();
}

/** Takes everything off the node, then puts back whatever the pod can live with, dearest first. */
function choose(
  scenario: Scenario,
  pod: Pod,
  nodeInfo: NodeInfo,
  offered: readonly VictimGroup[],
): Clearing | undefined {
  if (offered.length === 0) return undefined;
  const { sizes, examined } = scenario.context;
  const groups = breakersFirst(scenario, offered);
  const parts = groups.map((group) => partOn(scenario, nodeInfo, group, groups));
  const lift = (part: readonly Victim[], sign: 1 | -1): void => {
    for (const victim of part) scenario.lift(victim, sign);
  };
  for (const part of parts) lift(part, 1);
  if (!scenario.fits(pod, nodeInfo)) {
    const [room, size] = [scenario.room(nodeInfo), sizes.of(pod)];
    const lacking = sizes.names.filter((_, at) => size[at]! > 0 && size[at]! > room[at]!);
    examined.set(nodeInfo, lacking);
    for (const part of parts) lift(part, -1);
    return undefined;
  }

  const chosen: VictimGroup[] = [];
  const lifted: (readonly Victim[])[] = [];
  groups.forEach((group, at) => {
    const part = parts[at]!;
    if (group.kind === 'surplus' && chosen.some((other) => covers(other, group))) return void lifted.push(part);
    lift(part, -1);
    if (scenario.fits(pod, nodeInfo)) return;
    lift(part, 1);
    chosen.push(group);
    lifted.push(part);
  });
  const placements = copiesIn(scenario.room(nodeInfo), sizes.of(pod));
  for (const part of lifted) lift(part, -1);
  const drawn = chosen.some(({ budgeted }) => budgeted) ? new Map<Budget, number>() : undefined;
  const breaks = drawn ? chosen.reduce((sum, group) => sum + scenario.breaksOf(group, drawn), 0) : 0;
  return { groups: chosen, breaks, placements };
}

/** Whether a surplus member goes anyway, with its whole gang. */
export const covers = (whole: VictimGroup, surplus: VictimGroup): boolean =>
  whole.kind === 'whole' && whole.byNode.get(surplus.head.nodeInfo)?.includes(surplus.head) === true;

/** A group's pods on this node. Surplus members are left to their own groups. */
function partOn(
  scenario: Scenario,
  nodeInfo: NodeInfo,
  group: VictimGroup,
  all: readonly VictimGroup[],
): readonly Victim[] {
  if (group.kind !== 'whole') return group.victims;
  const isSurplus = (victim: Victim): boolean => all.some(({ kind, head }) => kind === 'surplus' && head === victim);
  return group.byNode.get(nodeInfo)!.filter((victim) => !scenario.gone.has(victim) && !isSurplus(victim));
}

/** Those that a budget would not allow get the first chance to stay. A gang still comes before its own surplus. */
export function breakersFirst(scenario: Scenario, groups: readonly VictimGroup[]): readonly VictimGroup[] {
  if (!groups.some(({ budgeted }) => budgeted)) return groups;
  const drawn = new Map<Budget, number>();
  const singles = groups.filter((group) => group.kind !== 'whole' && scenario.breaksOf(group, drawn) > 0);
  const breaks = (group: VictimGroup): boolean =>
    group.kind === 'whole'
      ? scenario.breaksOf(group, new Map()) > 0 || singles.some((single) => covers(group, single))
      : singles.includes(group);
  const breakers = new Set(groups.filter(breaks));
  return [...breakers, ...groups.filter((group) => !breakers.has(group))];
}
