import type { Cache } from '../../cache/cache.js';
import type { LedgerListener } from '../../cache/ledger.js';
import type { PodInfo, NodeInfo } from '../../cache/nodes.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Reach } from '../../model/claims/reach.js';
import { filterTerms } from '../plugins/node-selector.js';

const UNKNOWN = 255;
const MAX_KEYS = 32;

/** Filter codes that are worked out node by node, kept so that the next member asks again only of nodes that changed. */
export class NodeMemo implements LedgerListener {
  readonly #cache: Cache;
  readonly #codes = new Map<string, Uint8Array>();
  #version = -1;

  constructor(cache: Cache) {
    this.#cache = cache;
    cache.ledger.listeners.push(this);
  }

  /** Asks for a filter code on each node that still passes. Equal keys must get equal answers; with none, nothing is kept. */
  filter(codes: Pointer, key: string | undefined, codeOn: (nodeInfo: NodeInfo) => number): void {
    const { engine, nodes } = this.#cache;
    const known = this.#knownFor(key);
    const { u8 } = engine.heap;
    for (let slot = 0; slot < known.length; slot++) {
      if (u8[codes + slot] !== 0) continue;
      if (known[slot] === UNKNOWN) known[slot] = codeOn(nodes.at(slot));
      u8[codes + slot] = known[slot]!;
    }
  }

  charged({ nodeInfo }: PodInfo): void {
    if (this.#codes.size > 0) this.forget(nodeInfo.slot);
  }

  /** Something that these nodes reach has been taken or given back. */
  forgetWithin(reach: Reach): void {
    if (this.#codes.size === 0) return;
    const { engine } = this.#cache;
    engine.withArena((arena) => {
      const mask = arena.mask();
      filterTerms(this.#cache, mask, reach, 1);
      const outside = engine.heap.u8.subarray(mask, mask + engine.count);
      for (let slot = outside.indexOf(0); slot >= 0; slot = outside.indexOf(0, slot + 1)) this.forget(slot);
    });
  }

  clear(): void {
    if (this.#codes.size > 0) this.#codes.clear();
  }

  forget(slot: number): void {
    for (const known of this.#codes.values()) known[slot] = UNKNOWN;
  }

  #knownFor(key: string | undefined): Uint8Array {
    const { engine, nodes } = this.#cache;
    const version = nodes.version + engine.count;
    if (version !== this.#version || this.#codes.size > MAX_KEYS) this.clear();
    this.#version = version;
    const known = (key && this.#codes.get(key)) || new Uint8Array(engine.count).fill(UNKNOWN);
    if (key) this.#codes.set(key, known);
    return known;
  }
}
