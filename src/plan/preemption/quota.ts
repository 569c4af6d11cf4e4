// Evictions that bring a queue back under its cap, wherever the victims run.
import type { Excess } from '../../cluster/queues/limits.js';
import type { Site } from '../../cluster/sites.js';
import { breakersFirst } from './clearing.js';
import type { Scene, Stage } from './stage.js';
import { dearestFirst } from './victims.js';

const shortfallOf = (excess: readonly Excess[]): bigint => excess.reduce((sum, { short }) => sum + short, 0n);

/** Whether the unit then passes every limit. Nothing may be seated yet. */
export function freeQuota(stage: Stage): boolean {
  const { planner, unit, victims, examined } = stage.scene;
  const { shares } = planner.cluster;
  let excess = shares.excess(unit.members);
  if (excess.length === 0) return true;
  if (excess.some(({ wanted, limit }) => wanted > limit)) return false;

  const sites = sitesWithVictims(stage.scene);
  for (const site of sites) examined.set(site, []);
  const offered = [...new Set(sites.flatMap((site) => victims.on(site, stage)))].sort(dearestFirst);
  for (const offer of breakersFirst(stage, offered).toReversed()) {
    const bundle = victims.renew(offer, stage);
    if (!bundle) continue;
    stage.take(bundle);
    const left = shares.excess(unit.members);
    if (left.length === 0) return true;
    if (shortfallOf(left) < shortfallOf(excess)) excess = left;
    else stage.spare(bundle);
  }
  return false;
}

export function sitesWithVictims({ survey, victims: { rights, grounds } }: Scene): Site[] {
  const sites = [...survey.queues()].flatMap((queue) => survey.sitesBelow(queue, rights.ceilingIn(queue, grounds)));
  return [...new Set(sites)].sort((a, b) => (a.name < b.name ? -1 : 1));
}
