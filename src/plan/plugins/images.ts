import type { Cache } from '../../cache/cache.js';
import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Profile } from '../../model/settings.js';
import { tally } from '../../util/multimap.js';
import type { Node, Shape } from '../../model/types.js';
import { NodeCache } from './node-cache.js';

const MIB = 2 ** 20;
const LOW_BYTES = 23 * MIB;
const HIGH_BYTES_A_CONTAINER = 1000 * MIB;

/** ImageLocality. It depends on each node alone, so it rides along in the fused kernel as a column. */
export class ImageLocality {
  readonly #cache: Cache;
  readonly #columns: NodeCache<Pointer>;
  /** How many nodes hold each image. */
  readonly #holders = new Map<string, number>();

  constructor(cache: Cache) {
    this.#cache = cache;
    this.#columns = new NodeCache(cache);
    const changed = (after: Node | undefined, before: Node | undefined): void => {
      for (const image of before?.images.keys() ?? []) tally(this.#holders, image, -1);
      for (const image of after?.images.keys() ?? []) tally(this.#holders, image, 1);
      if (after?.images.size || before?.images.size) this.#columns.clear();
    };
    cache.events.on('node', changed).on('nodeImages', changed);
  }

  /** The weighted score of each node, or 0 if no node holds any of the images. */
  bonus({ images }: Shape, { weights: { ImageLocality: weight } }: Profile): Pointer {
    if (weight === 0 || !images.some((image) => this.#holders.has(image))) return 0;
    return this.#columns.get(`${weight} ${images.join(' ')}`, (arena) => this.#score(arena, images, weight));
  }

  #score(arena: Arena, images: readonly string[], weight: number): Pointer {
    const { engine, nodes } = this.#cache;
    const raw = arena.scores();
    const { f64 } = engine.heap;
    for (const image of images) {
      const holders = this.#holders.has(image) ? nodes.ordered.filter(({ node }) => node!.images.has(image)) : [];
      // kube-scheduler keeps one size for an image, whatever each node reports.
      const bytes = Math.trunc((holders[0]?.node!.images.get(image) ?? 0) * (holders.length / nodes.ordered.length));
      for (const { slot } of holders) f64[(raw >> 3) + slot]! += bytes;
    }
    engine.kernels.scaleImages(raw, engine.count, LOW_BYTES, HIGH_BYTES_A_CONTAINER * images.length, weight);
    return raw;
  }
}
