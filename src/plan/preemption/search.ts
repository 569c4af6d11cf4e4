// Finds a cheap set of evictions after which a whole unit would fit. The caller verifies it.
import type { Site } from '../../cluster/sites.js';
import type { Pod } from '../../model/types.js';
import type { Seat } from '../trial.js';
import { clear, covers } from './clearing.js';
import { cheaperFirst, type Cost, costOf } from './cost.js';
import { freeQuota, sitesWithVictims } from './quota.js';
import { Seating } from './seating.js';
import { Shortlist, usableNodes } from './shortlist.js';
import { seatsIn } from './sizes.js';
import { type Scene, Stage } from './stage.js';
import { type Bundle, dearestFirst, descending, type Victim } from './victims.js';

export interface Proposal {
  readonly victims: readonly Victim[];
  readonly cost: Cost;
}

/** Once a domain has been found, more are tried until this many nodes, or a tenth of all, have been looked at. */
const NODES_COMPARED = 512;
const MOST_RERUNS = 3;
/** For members with constraints, sparing one victim means seating them all again. */
const MOST_RESEATS = 4096;

/** Proposals, best first: one for each topology domain that was tried and would do. */
export function propose(scene: Scene): Proposal[] {
  const { topology } = scene.planner;
  const { members } = scene.unit;
  const proposals = proposeAmong(scene, topology.requiredDomains(members));
  const [cheapest] = proposals;
  if (!cheapest?.victims.length) return proposals;
  // A preference may choose among the victims, but it never adds to them.
  const isNoWorse = ({ victims, cost }: Proposal): boolean =>
    victims.length <= cheapest.victims.length && cost.breaks <= cheapest.cost.breaks;
  for (const domains of topology.preferredDomains(members)) {
    const gathered = proposeAmong(scene, domains).find(isNoWorse);
    if (gathered) return [gathered, ...proposals];
  }
  return proposals;
}

function proposeAmong(scene: Scene, domains: readonly (readonly Site[])[] | undefined): Proposal[] {
  const { planner, groups } = scene;
  const { ordered } = planner.cluster.sites;
  const first = usableNodes(scene, groups[0]![0]!);
  if (!domains) {
    const proposal = searchIn(scene, ordered, (pod, at) => (at === 0 ? first : usableNodes(scene, pod)));
    return proposal ? [proposal] : [];
  }

  const found: Proposal[] = [];
  const masks = groups.map(() => new Uint8Array(first.length));
  const usable = groups.map(([pod], at) => (at === 0 ? first : usableNodes(scene, pod!)));
  let looked = 0;
  for (const sites of byPromise(scene, domains, first)) {
    if (looked > Math.max(NODES_COMPARED, ordered.length / 10) && found.some(({ cost }) => cost.breaks === 0)) break;
    looked += sites.length;
    masks.forEach((mask, at) => sites.forEach(({ slot }) => (mask[slot] = usable[at]![slot]!)));
    const proposal = searchIn(scene, sites, (_, at) => masks[at]!);
    if (proposal) found.push(proposal);
    for (const mask of masks) for (const { slot } of sites) mask[slot] = 0;
  }
  return found.sort((a, b) => cheaperFirst(a.cost, b.cost));
}

/** Domains whose cheapest nodes, as many as might be needed, look cheapest come first. */
function byPromise(scene: Scene, domains: readonly (readonly Site[])[], usable: Uint8Array): (readonly Site[])[] {
  const pods = scene.groups[0]!;
  const rated = domains.map((domain) => {
    const sites = domain.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    const shortlist = new Shortlist(scene, pods[0]!, pods.length, sites, usable);
    let [top, harm, count] = [-Infinity, 0, 0];
    for (let next; count < pods.length && (next = shortlist.peek()); count++, shortlist.pop())
      [top, harm] = [next.topPriority, harm + next.harm];
    return { sites, top: count > 0 ? top : Infinity, harm: harm / Math.max(1, count) };
  });
  return rated.sort((a, b) => descending(b.top, a.top) || a.harm - b.harm).map(({ sites }) => sites);
}

type Usable = (pod: Pod, group: number) => Uint8Array;

function searchIn(scene: Scene, sites: readonly Site[], usable: Usable): Proposal | undefined {
  let best: Proposal | undefined;
  let given: readonly Bundle[] = [];
  for (let run = 0; run <= MOST_RERUNS; run++) {
    let overshoot: readonly Bundle[] = [];
    const proposal = staged(scene, (stage) => {
      for (const bundle of given) takeIfAllowed(stage, bundle);
      if (!freeQuota(stage)) return false;
      return scene.groups.every((pods, at) => {
        const seating = new Seating(stage, pods, usable(pods[0]!, at));
        const seated = seating.run(sites);
        if (seating.overshoot.length > 0) overshoot = seating.overshoot;
        return seated;
      });
    });
    if (!proposal || (best && cheaperFirst(proposal.cost, best.cost) >= 0)) break;
    best = proposal;
    if (overshoot.length === 0) break;
    // Start again from the evictions that turned out to be needed last.
    given = [...given, ...overshoot];
  }
  return best;
}

/** For units that a greedy pass may fail: evicts all that it may, asks the planner for seats, and clears just those. */
export async function proposeThoroughly(scene: Scene): Promise<Proposal | undefined> {
  const { planner, unit, victims } = scene;
  const everything = new Stage(scene, true);
  const trial = planner.trial();
  let seats: readonly Seat[] | undefined;
  try {
    const offered = new Set(sitesWithVictims(scene).flatMap((site) => victims.on(site, everything)));
    for (const bundle of [...offered].sort(dearestFirst).reverse()) takeIfAllowed(everything, bundle);
    if ((await planner.topology.fit(trial, unit.members)) === 'fits') seats = trial.seats.slice();
  } finally {
    trial.undo();
    everything.close();
  }
  if (!seats) return undefined;
  const clearEach = (stage: Stage): boolean =>
    freeQuota(stage) &&
    seats.every(({ pod, site }) => {
      const clearing = clear(stage, pod, site);
      for (const bundle of clearing?.bundles ?? []) stage.take(bundle);
      if (clearing) stage.seat(pod, site);
      return clearing !== undefined;
    });
  // A pod on another node of the same zone can be in the way too, but only a small search can afford to find it.
  const spareTheRest = (stage: Stage): boolean => {
    if (unit.needs.length === 0 || everything.taken.size * seats.length > MOST_RESEATS) return false;
    for (const bundle of everything.taken.keys()) stage.take(bundle);
    for (const { pod, site } of seats) stage.seat(pod, site);
    return true;
  };
  return staged(scene, clearEach) ?? staged(scene, spareTheRest);
}

function takeIfAllowed(stage: Stage, bundle: Bundle): void {
  const renewed = stage.scene.victims.renew(bundle, stage);
  if (renewed) stage.take(renewed);
}

function staged(scene: Scene, seatAll: (stage: Stage) => boolean): Proposal | undefined {
  const stage = new Stage(scene);
  try {
    if (!seatAll(stage)) return undefined;
    stage.rise();
    spareNeedless(stage);
    return { victims: [...stage.gone], cost: costOf([...stage.taken.keys()], stage.breaks, 1) };
  } finally {
    stage.close();
  }
}

/** Puts back, dearest first, whatever later evictions have made needless. */
function spareNeedless(stage: Stage): void {
  const { planner, unit, constrained } = stage.scene;
  const { shares } = planner.cluster;
  if (stage.taken.size < 2 || (constrained && stage.taken.size * stage.seats.length > MOST_RESEATS)) return;
  const seatsOn = new Set(stage.seats.map(({ site }) => site));
  const couldStay = ({ site, size }: Victim): boolean => !seatsOn.has(site) || seatsIn(stage.room(site), size) > 0;
  const isInTheWay = ({ site, size }: Victim): boolean =>
    seatsOn.has(site) && stage.room(site).some((room, at) => room < 0 && size[at]! > 0);
  const candidates = [...stage.taken.keys()].filter((bundle) => stage.taken.get(bundle)!.every(couldStay));
  const wholes = [...stage.taken.keys()].filter(({ kind }) => kind === 'whole');
  for (const bundle of candidates.sort(dearestFirst)) {
    const victims = stage.taken.get(bundle)!;
    if (bundle.kind === 'surplus' && wholes.some((whole) => stage.taken.has(whole) && covers(whole, bundle))) continue;
    stage.spare(bundle);
    let needless = !victims.some(isInTheWay) && shares.excess(unit.members).length === 0;
    if (needless && constrained) {
      const trial = planner.trial();
      needless = planner.fitter.seatAt(trial, stage.seats);
      trial.undo();
    }
    if (!needless) stage.take(bundle);
  }
}
