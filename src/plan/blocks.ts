import type { Cache } from '../cache/cache.js';
import type { LedgerListener } from '../cache/ledger.js';
import type { NodeInfo, PodInfo } from '../cache/nodes.js';
import { Arena } from '../engine/arena.js';
import type { Pointer } from '../engine/kernels.js';
import { KEY_SCALE, scoresCpuAndMemoryOnly } from '../engine/score-request.js';

/** assembly/blocks.ts holds the same sizes and offsets. */
const BLOCK_NODES = 128;
const SUMMARY_BYTES = 112;
/** Below this many nodes a whole pass costs too little to be worth an index. */
const FEWEST_NODES = 2048;
/** Building the index costs about this many passes, so it is built only once that many have been made. */
const PASSES_PER_BUILD = 16;

/** Nodes in blocks of like size and use, so that ranking can skip the blocks that cannot hold a best node. It is exact. */
export class Blocks implements LedgerListener {
  readonly #cache: Cache;
  readonly #arena: Arena;
  readonly #stale = new Set<number>();
  #index: Pointer = 0;
  #blockBySlot = new Int32Array();
  #builtFor: { readonly ordered: readonly NodeInfo[]; readonly columns: string; version: number } | undefined;
  /** Since the last build. */
  #wholePasses = 0;
  #changes = 0;

  constructor(cache: Cache) {
    this.#cache = cache;
    this.#arena = new Arena(cache.engine);
    cache.ledger.listeners.push(this);
  }

  charged({ nodeInfo }: PodInfo): void {
    const block = this.#blockBySlot[nodeInfo.slot];
    if (block === undefined) return;
    this.#stale.add(block);
    this.#changes++;
  }

  serves(request: Pointer): boolean {
    const { engine, ledger, nodes } = this.#cache;
    if (nodes.ordered.length < FEWEST_NODES) return false;
    return scoresCpuAndMemoryOnly(
      engine,
      request,
      ledger.account('cpu').total.column,
      ledger.account('memory').total.column,
    );
  }

  /** Lists the best keys as the `rankInto` kernel does, by a whole pass where the blocks would not help. */
  rank(list: Pointer, request: Pointer, keep: number): number {
    const { engine, nodes } = this.#cache;
    const nodeCount = nodes.ordered.length;
    if (keep <= nodeCount / 32 && this.serves(request)) {
      if (this.#refresh()) {
        const listed = engine.withArena((arena) => {
          const [found, heap] = [
            arena.bytes((keep + BLOCK_NODES) * 8),
            arena.bytes((nodeCount / BLOCK_NODES + 1) << 3),
          ];
          const length = engine.kernels.rankBlocks(found, request, this.#index, keep, heap);
          if (length > 0) engine.kernels.copy(list, found, length * 8);
          return length;
        });
        if (listed >= 0) return listed;
      }
      this.#wholePasses++;
    }
    return engine.kernels.rankInto(list, request, engine.count, keep);
  }

  /** Returns whether there is an index to use. */
  #refresh(): boolean {
    const { engine, ledger, nodes } = this.#cache;
    const columns = (['cpu', 'memory'] as const).flatMap((name) => {
      const { total, used } = ledger.account(name);
      return [total.column.at, ledger.scoredUse[name].column.at, used.column.at];
    });
    const built = this.#builtFor;
    const isValid = built?.ordered === nodes.ordered && built.columns === `${nodes.ties.at},${columns.join()}`;
    // Blocks grow less alike as pods come and go, until they save too little.
    const isWorn = !isValid || this.#changes > nodes.ordered.length / 16;
    if (isWorn && this.#wholePasses >= PASSES_PER_BUILD) this.#build(columns);
    else if (!isValid) return false;
    if (this.#builtFor!.version !== nodes.version)
      for (let block = 0; block * BLOCK_NODES < nodes.ordered.length; block++) this.#stale.add(block);
    this.#builtFor!.version = nodes.version;
    for (const block of this.#stale) engine.kernels.summariseBlock(this.#index, block);
    this.#stale.clear();
    return true;
  }

  #build(columns: readonly Pointer[]): void {
    const { engine, ledger, nodes } = this.#cache;
    const { ordered } = nodes;
    const [cpu, memory] = [ledger.account('cpu'), ledger.account('memory')];
    const sizeOf = (total: number): number => Math.round(2 * Math.log2(1 + total));
    const sorted = new Float64Array(ordered.length);
    ordered.forEach(({ slot }, rank) => {
      const [cores, bytes] = [cpu.total.approximately(slot), memory.total.approximately(slot)];
      const use = interleave(cpu.used.approximately(slot) / cores, memory.used.approximately(slot) / bytes);
      sorted[rank] = (((sizeOf(cores) % 64) * 128 + sizeOf(bytes)) * 2 ** 16 + use) * KEY_SCALE + rank;
    });
    sorted.sort();

    const arena = this.#arena;
    arena.release();
    const [order, blockByTie] = [arena.bytes(ordered.length * 4), arena.bytes(ordered.length * 4)];
    const summaries = arena.bytes(Math.ceil(ordered.length / BLOCK_NODES) * SUMMARY_BYTES);
    this.#index = arena.words([order, ordered.length, summaries, nodes.ties.at, blockByTie, ...columns]);
    this.#blockBySlot = new Int32Array(engine.count);
    const { i32 } = engine.heap;
    sorted.forEach((key, at) => {
      const rank = key % KEY_SCALE;
      const { slot } = ordered[rank]!;
      i32[(order >> 2) + at] = slot;
      i32[(blockByTie >> 2) + ordered.length - 1 - rank] = this.#blockBySlot[slot] = Math.floor(at / BLOCK_NODES);
    });
    this.#builtFor = { ordered, columns: `${nodes.ties.at},${columns.join()}`, version: -1 };
    this.#stale.clear();
    this.#wholePasses = this.#changes = 0;
  }
}

/** Two fractions as 16 bits of a Z-order curve, on which near points are mostly near in both. */
function interleave(first: number, second: number): number {
  const [x, y] = [Math.min(255, first * 256), Math.min(255, second * 256)];
  let code = 0;
  for (let bit = 0; bit < 8; bit++) code |= (((x >> bit) & 1) << (2 * bit + 1)) | (((y >> bit) & 1) << (2 * bit));
  return code;
}
