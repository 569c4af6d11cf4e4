import TinyQueue from 'tinyqueue';
import type { Site } from '../../cluster/sites.js';
import type { Pod } from '../../model/types.js';
import { clear } from './clearing.js';
import { cheaperFirst, type Cost, costOf } from './cost.js';
import { Shortlist } from './shortlist.js';
import { add, seatsIn } from './sizes.js';
import type { Stage } from './stage.js';
import type { Bundle } from './victims.js';

/** As in kube-scheduler, this many nodes are compared in full, and up to a tenth of a larger cluster. */
const FEWEST_COMPARED = 100;

interface Offer {
  readonly site: Site;
  readonly bundles: readonly Bundle[];
  readonly cost: Cost;
  /** How many seats it wins, wanted or not. */
  readonly seats: number;
  readonly version: number;
}

/** The survey does not know whose queue ranks lowest, so in a reclaim any node might. */
const mightBeat = (topPriority: number, { bundles, cost }: Offer): boolean =>
  bundles.length > 0 && (topPriority === cost.topPriority || cost.queueRank > -Infinity);

/** Seats pods of one shape by always taking the evictions that cost least for each seat won. */
export class Seating {
  /** The last evictions, if they won more seats than were still wanted. They may make earlier ones needless. */
  overshoot: readonly Bundle[] = [];
  readonly #stage: Stage;
  readonly #pods: readonly Pod[];
  readonly #usable: Uint8Array;
  readonly #heap = new TinyQueue<Offer>(
    [],
    (a, b) => cheaperFirst(a.cost, b.cost) || (a.site.name < b.site.name ? -1 : 1),
  );
  /** The newest offer for each node. Others in the heap are void. */
  readonly #offers = new Map<Site, Offer | undefined>();
  /** The seats that evicting a gang wins on each of its nodes, and in all. Good until the stage changes. */
  readonly #gains = new Map<Bundle, number>();
  #seated = 0;

  /** `usable` is 0 for every node that is not among the sites to be searched. */
  constructor(stage: Stage, pods: readonly Pod[], usable: Uint8Array) {
    this.#stage = stage;
    this.#pods = pods;
    this.#usable = usable;
  }

  get #wanted(): number {
    return this.#pods.length - this.#seated;
  }

  /** Whether all found a seat. */
  run(sites: readonly Site[]): boolean {
    // Seating some can open nodes that a spread constraint had closed.
    for (let before = -1; this.#wanted > 0 && this.#seated > before;) {
      before = this.#seated;
      this.#pass(sites);
      if (!this.#stage.scene.constrained) break;
    }
    return this.#wanted === 0;
  }

  #pass(sites: readonly Site[]): void {
    const stage = this.#stage;
    const shortlist = new Shortlist(stage.scene, this.#pods[0]!, this.#wanted, sites, this.#usable);
    let spare = Math.max(FEWEST_COMPARED, sites.length / 10);
    this.#offers.clear();
    this.#gains.clear();
    for (const site of new Set(Array.from(stage.gone, ({ site }) => site))) this.#offer(site);
    while (this.#wanted > 0) {
      const best = this.#best();
      const next = shortlist.peek();
      const look =
        next &&
        (!best ||
          best.cost.breaks > 0 ||
          next.topPriority < best.cost.topPriority ||
          (mightBeat(next.topPriority, best) &&
            (this.#offers.size < FEWEST_COMPARED || (next.harm < best.cost.harm && spare-- > 0))));
      if (look) {
        const site = shortlist.pop();
        if (!this.#offers.has(site)) this.#offer(site);
      } else if (best) this.#accept(best);
      else return;
    }
  }

  /** The cheapest offer that still stands. One that other evictions may have changed is made again first. */
  #best(): Offer | undefined {
    for (let offer; (offer = this.#heap.peek());) {
      const current = this.#offers.get(offer.site) === offer;
      if (current && (offer.version === this.#stage.version || this.#standsAlone(offer))) return offer;
      this.#heap.pop();
      if (current) this.#offer(offer.site);
    }
    return undefined;
  }

  #standsAlone({ bundles, cost }: Offer): boolean {
    return (
      !this.#stage.scene.constrained &&
      cost.seats <= this.#wanted &&
      bundles.every(({ kind, budgeted, reclaimed }) => kind === 'lone' && !budgeted && !reclaimed)
    );
  }

  #offer(site: Site): void {
    const stage = this.#stage;
    const clearing = this.#usable[site.slot] ? clear(stage, this.#pods[this.#seated]!, site) : undefined;
    this.#offers.set(site, undefined);
    if (!clearing) return;
    const { bundles, breaks } = clearing;
    let { seats } = clearing;
    for (const bundle of bundles)
      if (bundle.kind === 'whole') seats += this.#gainOf(bundle) - this.#gainOn(site, bundle);
    const cost = costOf(bundles, breaks, Math.min(seats, this.#wanted));
    const offer = { site, bundles, cost, seats, version: stage.version };
    this.#offers.set(site, offer);
    this.#heap.push(offer);
  }

  #gainOf(bundle: Bundle): number {
    let gain = this.#gains.get(bundle);
    if (gain !== undefined) return gain;
    gain = [...bundle.bySite.keys()].reduce((sum, site) => sum + this.#gainOn(site, bundle), 0);
    this.#gains.set(bundle, gain);
    return gain;
  }

  #gainOn(site: Site, bundle: Bundle): number {
    if (!this.#usable[site.slot]) return 0;
    const stage = this.#stage;
    const room = stage.room(site).slice();
    for (const victim of bundle.bySite.get(site)!) if (!stage.gone.has(victim)) add(room, victim.size, 1);
    return Math.min(this.#pods.length, seatsIn(room, stage.scene.sizes.of(this.#pods[0]!)));
  }

  #accept({ site, bundles, seats }: Offer): void {
    const stage = this.#stage;
    if (bundles.length > 0) this.overshoot = seats > this.#wanted && stage.taken.size > 0 ? bundles : [];
    const freed = [site];
    for (const bundle of bundles) {
      stage.take(bundle);
      if (bundle.kind === 'whole') for (const other of bundle.bySite.keys()) if (other !== site) freed.push(other);
    }
    const before = this.#seated;
    for (const one of freed) {
      while (this.#wanted > 0 && this.#usable[one.slot] && stage.fits(this.#pods[this.#seated]!, one))
        stage.seat(this.#pods[this.#seated++]!, one);
    }
    if (this.#gains.size > 0) this.#gains.clear();
    if (this.#seated === before) this.#offers.set(site, undefined);
    else if (this.#wanted > 0) for (const one of freed) this.#offer(one);
  }
}
