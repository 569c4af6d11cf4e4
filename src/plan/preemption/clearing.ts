// The cheapest evictions that let one more pod on to one node. For lone victims this is kube-scheduler's choice.
import type { Demand } from '../../cluster/queues/limits.js';
import type { Site } from '../../cluster/sites.js';
import type { Budget } from '../../model/budget.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { seatsIn } from './sizes.js';
import type { Stage } from './stage.js';
import type { Bundle, Victim } from './victims.js';

export interface Clearing {
  readonly bundles: readonly Bundle[];
  readonly breaks: number;
  /** How many such pods the node then has room for. */
  readonly seats: number;
}

export function clear(stage: Stage, pod: Pod, site: Site): Clearing | undefined {
  const { victims, sizes, examined } = stage.scene;
  examined.set(site, NONE);
  if (stage.fits(pod, site)) return { bundles: NONE, breaks: 0, seats: seatsIn(stage.room(site), sizes.of(pod)) };
  const offered = victims.on(site, stage);
  const clearing = choose(stage, pod, site, offered);
  if (!clearing || !victims.grounds.includes('reclaim')) return clearing;
  // Each could be reclaimed on its own, but together they may take a queue further below its share than it has to go.
  if (withinShares(stage, clearing.bundles).length === clearing.bundles.length) return clearing;
  return choose(stage, pod, site, withinShares(stage, offered));
}

/** Those that can go, cheapest first, while their queues are still above their shares. The order is kept. */
function withinShares({ scene }: Stage, bundles: readonly Bundle[]): Bundle[] {
  const lost: Demand = new Map();
  return bundles
    .toReversed()
    .filter((bundle) => !bundle.reclaimed || scene.victims.rights.mayReclaim(bundle.uses, lost))
    .reverse();
}

/** Takes everything off the node, then puts back whatever the pod can live with, dearest first. */
function choose(stage: Stage, pod: Pod, site: Site, offered: readonly Bundle[]): Clearing | undefined {
  if (offered.length === 0) return undefined;
  const { sizes, examined } = stage.scene;
  const bundles = breakersFirst(stage, offered);
  const parts = bundles.map((bundle) => partOn(stage, site, bundle, bundles));
  const lift = (part: readonly Victim[], sign: 1 | -1): void => {
    for (const victim of part) stage.lift(victim, sign);
  };
  for (const part of parts) lift(part, 1);
  if (!stage.fits(pod, site)) {
    const [room, size] = [stage.room(site), sizes.of(pod)];
    const lacking = sizes.names.filter((_, at) => size[at]! > 0 && size[at]! > room[at]!);
    examined.set(site, lacking);
    for (const part of parts) lift(part, -1);
    return undefined;
  }

  const chosen: Bundle[] = [];
  const lifted: (readonly Victim[])[] = [];
  bundles.forEach((bundle, at) => {
    const part = parts[at]!;
    if (bundle.kind === 'surplus' && chosen.some((other) => covers(other, bundle))) return void lifted.push(part);
    lift(part, -1);
    if (stage.fits(pod, site)) return;
    lift(part, 1);
    chosen.push(bundle);
    lifted.push(part);
  });
  const seats = seatsIn(stage.room(site), sizes.of(pod));
  for (const part of lifted) lift(part, -1);
  const drawn = chosen.some(({ budgeted }) => budgeted) ? new Map<Budget, number>() : undefined;
  const breaks = drawn ? chosen.reduce((sum, bundle) => sum + stage.breaksOf(bundle, drawn), 0) : 0;
  return { bundles: chosen, breaks, seats };
}

/** Whether a surplus member goes anyway, with its whole gang. */
export const covers = (whole: Bundle, surplus: Bundle): boolean =>
  whole.kind === 'whole' && whole.bySite.get(surplus.head.site)?.includes(surplus.head) === true;

/** A bundle's pods on this node. Surplus members are left to their own bundles. */
function partOn(stage: Stage, site: Site, bundle: Bundle, all: readonly Bundle[]): readonly Victim[] {
  if (bundle.kind !== 'whole') return bundle.victims;
  const isSurplus = (victim: Victim): boolean => all.some(({ kind, head }) => kind === 'surplus' && head === victim);
  return bundle.bySite.get(site)!.filter((victim) => !stage.gone.has(victim) && !isSurplus(victim));
}

/** Those that a budget would not allow get the first chance to stay. A gang still comes before its own surplus. */
export function breakersFirst(stage: Stage, bundles: readonly Bundle[]): readonly Bundle[] {
  if (!bundles.some(({ budgeted }) => budgeted)) return bundles;
  const drawn = new Map<Budget, number>();
  const singles = bundles.filter((bundle) => bundle.kind !== 'whole' && stage.breaksOf(bundle, drawn) > 0);
  const breaks = (bundle: Bundle): boolean =>
    bundle.kind === 'whole'
      ? stage.breaksOf(bundle, new Map()) > 0 || singles.some((single) => covers(bundle, single))
      : singles.includes(bundle);
  const breakers = new Set(bundles.filter(breaks));
  return [...breakers, ...bundles.filter((bundle) => !breakers.has(bundle))];
}
