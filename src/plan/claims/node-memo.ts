import type { Cluster } from '../../cluster/cluster.js';
import type { LedgerListener } from '../../cluster/ledger.js';
import type { Resident, Site } from '../../cluster/sites.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Reach } from '../../model/claims/reach.js';
import { gateTerms } from '../rules/node-selector.js';

const UNKNOWN = 255;
const MAX_KEYS = 32;

/** Verdicts that are worked out node by node, kept so that the next member asks again only of nodes that changed. */
export class NodeMemo implements LedgerListener {
  readonly #cluster: Cluster;
  readonly #verdicts = new Map<string, Uint8Array>();
  #version = -1;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    cluster.ledger.listeners.push(this);
  }

  /** Asks for a verdict on each node that still passes. Equal keys must get equal answers; with none, nothing is kept. */
  gate(verdicts: Pointer, key: string | undefined, verdictOn: (site: Site) => number): void {
    const { engine, sites } = this.#cluster;
    const known = this.#knownFor(key);
    const { u8 } = engine.heap;
    for (let slot = 0; slot < known.length; slot++) {
      if (u8[verdicts + slot] !== 0) continue;
      if (known[slot] === UNKNOWN) known[slot] = verdictOn(sites.at(slot));
      u8[verdicts + slot] = known[slot]!;
    }
  }

  charged({ site }: Resident): void {
    if (this.#verdicts.size > 0) this.forget(site.slot);
  }

  /** Something that these nodes reach has been taken or given back. */
  forgetWithin(reach: Reach): void {
    if (this.#verdicts.size === 0) return;
    const { engine } = this.#cluster;
    engine.withArena((arena) => {
      const mask = arena.mask();
      gateTerms(this.#cluster, mask, reach, 1);
      const outside = engine.heap.u8.subarray(mask, mask + engine.count);
      for (let slot = outside.indexOf(0); slot >= 0; slot = outside.indexOf(0, slot + 1)) this.forget(slot);
    });
  }

  clear(): void {
    if (this.#verdicts.size > 0) this.#verdicts.clear();
  }

  forget(slot: number): void {
    for (const known of this.#verdicts.values()) known[slot] = UNKNOWN;
  }

  #knownFor(key: string | undefined): Uint8Array {
    const { engine, sites } = this.#cluster;
    const version = sites.version + engine.count;
    if (version !== this.#version || this.#verdicts.size > MAX_KEYS) this.clear();
    this.#version = version;
    const known = (key && this.#verdicts.get(key)) || new Uint8Array(engine.count).fill(UNKNOWN);
    if (key) this.#verdicts.set(key, known);
    return known;
  }
}
