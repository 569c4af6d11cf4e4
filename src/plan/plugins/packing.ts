import { isDeepStrictEqual } from 'node:util';
import type { Cache } from '../../cache/cache.js';
import { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import { type AcceleratorUse, type Use, writePacking } from '../../engine/packing.js';
import type { ScoreRequest } from '../../engine/score-request.js';
import { compareText } from '../../model/intern.js';
import { isAccelerator } from '../../model/quantity.js';
import type { Profile } from '../../model/settings.js';
import type { Pod, Shape } from '../../model/types.js';
import { NodeCache } from './node-cache.js';
import type { NodeRules } from './node-rules.js';
import { Mix, type Supply, supplyOf } from './packing-mix.js';
import { Pricer, type Prices } from './packing-prices.js';
import { expectedWaste } from './packing-waste.js';

/** In points of score. `leftover` is for as much left over as the largest node has. */
const WITH_ACCELERATOR = { opening: 9, splitting: 6, leftover: 8, trespass: 0 };
const WITHOUT = { opening: 4, splitting: 0, leftover: 12, trespass: 18 };
/** `fullMarks` has a range like that of the two scores that this replaces, so a pod's preferences still count. */
const ON_WHOLE_GPUS = { stranding: 60, softness: 0, fullMarks: 150 };
/** Small shares strand a card's remainder a little at a time, and their waste widens the range. */
const ON_CARDS = { stranding: 120, softness: 0.3, fullMarks: 400 };
/** For each thousandth of a card that is expected to go unused. */
const WASTE_POINTS = 0.4;
/** The most requests for cards whose costs are remembered. */
const MOST_REMEMBERED = 32;

/** How many kinds of accelerator a pod that asks for none keeps away from. */
const MOST_GUARDED = 4;
/** Stands for a resource that the mix has no need of. Infinity would make NaN of an empty node. */
const UNLIMITED = 1e30;
const NO_PRICES: Prices = { kinds: 0, prices: 0 };

export function isPacked({ membership, shape }: Pod, { packing }: Profile): boolean {
  if (packing !== 'gangs') return packing === 'all';
  if (shape.cards?.dialect) return shape.cards.nodePolicy !== 'spread';
  if (membership) for (const name of shape.requests.keys()) if (isAccelerator(name)) return true;
  return false;
}

/** Puts the fragmentation-aware score in the place of kube-scheduler's two for resources. */
export class Packing {
  readonly #cache: Cache;
  readonly #pricer: Pricer;
  readonly #supplies: NodeCache<Supply>;
  readonly #arena: Arena;
  readonly #prices = new Map<string, Prices>();
  readonly #cardCosts = new Map<string, Pointer>();
  /** Nothing is counted until a pod is packed. */
  #known: { readonly supply: Supply; readonly mix: Mix } | undefined;
  #mixHasChanged = false;
  #waste: Pointer | undefined;

  constructor(cache: Cache, nodeRules: NodeRules) {
    this.#cache = cache;
    this.#pricer = new Pricer(cache, nodeRules);
    this.#supplies = new NodeCache(cache);
    this.#arena = new Arena(cache.engine);
    cache.events.on('pod', (after, before) => {
      if (this.#known?.mix.replace(after, before)) this.#mixHasChanged = true;
    });
  }

  /** Called between rounds. Scores may change only here. */
  settle(): void {
    if (this.#mixHasChanged) this.#forgetPrices();
  }

  /** May depend on the pod's shape, its profile and whether it is in a gang, and on nothing else. */
  applyTo(request: ScoreRequest, arena: Arena, pod: Pod, profile: Profile): ScoreRequest {
    if (!isPacked(pod, profile)) return request;
    const { shape } = pod;
    const { supply, mix } = this.#learn();
    const own = dominant(supply, [...shape.requests.keys()], (name) => shape.requests.get(name))[0];
    const guarded = own ? [own] : dominant(supply, [...supply.total.keys()], (name) => mix.demands.get(name)?.amount);
    const { opening, splitting, leftover, trespass } = own ? WITH_ACCELERATOR : WITHOUT;
    const { kinds, prices } = own ? this.#pricesOf(own, supply, mix) : NO_PRICES;
    const { stranding, softness, fullMarks } = this.#cache.cards.exist ? ON_CARDS : ON_WHOLE_GPUS;
    const packed = own ?? 'cpu';
    const packing = writePacking(this.#cache.engine, arena, {
      stranding,
      softness,
      fullMarks,
      kinds,
      prices,
      opening,
      splitting,
      leftover: leftover / Number(supply.largest.get(packed) ?? 1n),
      cpu: this.#use(shape, 'cpu'),
      memory: this.#use(shape, 'memory'),
      packed: this.#use(shape, packed),
      accelerators: guarded.slice(0, MOST_GUARDED).map((name) => this.#acceleratorUse(shape, name, mix, trespass)),
    });
    return { ...request, packing, scored: [], balanced: [] };
  }

  /** The cost of each remainder of a card, for the kernels. 0 if the pod is not packed. */
  wasteFor(pod: Pod): Pointer {
    if (!isPacked(pod, this.#cache.profileOf(pod))) return 0;
    const { shares } = this.#learn().mix;
    if (this.#waste) return this.#waste;
    this.#waste = this.#arena.bytes(4 * shares.length);
    this.#cache.engine.heap.f32.set(
      expectedWaste(shares).map((waste) => WASTE_POINTS * waste),
      this.#waste >> 2,
    );
    return this.#waste;
  }

  /** A column in which the kernels remember each node's cost, for pods that ask the same of cards. 0 if there is none. */
  cardCostsFor(pod: Pod): Pointer {
    const { key, asks, apartFromGang } = pod.shape.cards!;
    if (apartFromGang || this.wasteFor(pod) === 0) return 0;
    const alike = key + JSON.stringify(asks);
    if (!this.#cardCosts.has(alike) && this.#cardCosts.size < MOST_REMEMBERED)
      this.#cardCosts.set(alike, this.#arena.scores());
    return this.#cardCosts.get(alike) ?? 0;
  }

  #learn(): { supply: Supply; mix: Mix } {
    const { nodes, pods } = this.#cache;
    const supply = this.#supplies.get('', () => supplyOf(nodes.ordered));
    if (this.#known?.supply === supply) return this.#known;
    this.#forgetPrices();
    const mix = this.#known?.mix;
    const stands = mix && isDeepStrictEqual(mix.largest, supply.largest);
    return (this.#known = { supply, mix: stands ? mix : new Mix(supply.largest, pods.all()) });
  }

  #forgetPrices(): void {
    this.#arena.release();
    this.#prices.clear();
    this.#cardCosts.clear();
    this.#waste = undefined;
    this.#mixHasChanged = false;
  }

  #pricesOf(name: string, supply: Supply, mix: Mix): Prices {
    const demand = mix.demands.get(name);
    if (demand && !this.#prices.has(name))
      this.#prices.set(name, this.#pricer.price(this.#arena, name, demand, supply.total.get(name)!));
    return this.#prices.get(name) ?? NO_PRICES;
  }

  #use({ requests }: Shape, name: string): Use {
    const { total, used } = this.#cache.ledger.account(name);
    return { total: total.column, used: used.column, amount: Number(requests.get(name) ?? 0n) };
  }

  #acceleratorUse(shape: Shape, name: string, mix: Mix, trespass: number): AcceleratorUse {
    const { total, used, amount } = this.#use(shape, name);
    const demand = mix.demands.get(name);
    const per = (other: bigint | undefined): number => (other ? Number(demand!.amount) / Number(other) : UNLIMITED);
    const unit = amount || (demand ? Number(demand.amount) / demand.pods : 1);
    return { total, used, amount, perCpu: per(demand?.cpu), perMemory: per(demand?.memory), unit, trespass };
  }
}

/** The accelerators among these that some node has, by the share of the cluster's that the amount is. */
function dominant(
  { total }: Supply,
  names: readonly string[],
  amountOf: (name: string) => bigint | undefined,
): string[] {
  const share = (name: string): number => Number(amountOf(name) ?? 0n) / total.get(name)!;
  return names
    .filter((name) => isAccelerator(name) && total.has(name))
    .sort((a, b) => share(b) - share(a) || compareText(a, b));
}
