// The cheapest evictions that let one more pod on to one node. For lone victims this is kube-scheduler's choice.
import type { NodeInfo } from '../../cache/nodes.js';
import type { QuotaDemand } from '../../cache/quota/limits.js';
import type { Budget } from '../../model/budget.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';
import { cheaperFirst, type Cost, costOf } from './cost.js';
import type { Scenario } from './scenario.js';
import { copiesIn } from './sizes.js';
import type { Victim, VictimGroup } from './victims.js';

const MOST_DEVICES_TRIED = 8;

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
  const clearing = cheapest(scenario, pod, nodeInfo, offered);
  if (!clearing || !victims.grounds.includes('reclaim')) return clearing;
  // Each could be reclaimed on its own, but together they may take a queue further below its share than it has to go.
  if (withinShares(scenario, clearing.groups).length === clearing.groups.length) return clearing;
  return cheapest(scenario, pod, nodeInfo, withinShares(scenario, offered));
}

/** Those that can go, cheapest first, while their queues are still above their shares. The order is kept. */
function withinShares({ context }: Scenario, groups: readonly VictimGroup[]): VictimGroup[] {
  const lost: QuotaDemand = new Map();
  return groups
    .toReversed()
    .filter((group) => !group.reclaimed || context.victims.policy.mayReclaim(group.uses, lost))
    .reverse();
}

/** Whichever pod is put back first keeps its device, so for a pod that needs one, each device gets a turn to be cleared. */
function cheapest(
  scenario: Scenario,
  pod: Pod,
  nodeInfo: NodeInfo,
  offered: readonly VictimGroup[],
): Clearing | undefined {
  const { cache } = scenario.context.planner;
  let best = choose(scenario, pod, nodeInfo, offered);
  if (!best || !(pod.deviceClaims.length > 0 || (pod.shape.cards && nodeInfo.node?.cards))) return best;
  const users = new MultiMap<string, VictimGroup>();
  for (const group of offered) {
    for (const { pod: victim } of group.byNode.get(nodeInfo)!) {
      for (const { card } of victim.shares ?? NONE) users.file(card, group, 1);
      for (const { allocation } of cache.devices.byConsumer.get(victim.uid) ?? NONE)
        for (const { id } of allocation!.devices) users.file(id, group, 1);
    }
  }
  const costOfAll = (groups: Iterable<VictimGroup>, breaks = 0): Cost => costOf([...groups], breaks, 1);
  const devices = [...users.keys()].sort((a, b) => cheaperFirst(costOfAll(users.get(b)!), costOfAll(users.get(a)!)));
  for (const last of devices.slice(-MOST_DEVICES_TRIED)) {
    // A group goes with the last of its devices, and a gang stays ahead of its surplus members.
    const order = [...devices.filter((id) => id !== last), last];
    const turnOf = (group: VictimGroup): number =>
      (group.kind === 'surplus' ? order.length : 0) + order.findLastIndex((id) => users.get(id)!.has(group));
    const other = choose(
      scenario,
      pod,
      nodeInfo,
      offered.toSorted((a, b) => turnOf(a) - turnOf(b)),
    );
    if (other && cheaperFirst(costOfAll(other.groups, other.breaks), costOfAll(best.groups, best.breaks)) < 0)
      best = other;
  }
  return best;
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
