import type { Cache } from '../cache/cache.js';
import { Arena } from '../engine/arena.js';
import type { Column } from '../engine/engine.js';
import type { Call, Pointer } from '../engine/kernels.js';
import type { Pod, Shape } from '../model/types.js';
import { Blocks } from './blocks.js';
import type { Framework } from './framework.js';
import type { Transaction } from '../cache/transaction.js';

/** A snapshot of a pod's best nodes. The current best is among these or among the nodes changed since. */
interface Ranking {
  readonly pod: Pod;
  /** The cache key of the pod's claims when it was ranked. */
  readonly claims: string;
  readonly list: Pointer;
  readonly listed: number;
  /** Every node that was left out had a lower key. 0 if none was left out. */
  readonly floor: number;
  readonly epoch: number;
  readonly touchesBefore: number;
}

/** The most nodes to list beyond those needed now, for the pods that follow in a batch. */
const MAX_SPARE = 256;

/** Places pods that have no PreFilter states: one pass over the nodes for a shape, then a heap for its pods. */
export class Rankings {
  readonly blocks: Blocks;
  readonly #cache: Cache;
  readonly #framework: Framework;
  readonly #arena: Arena;
  readonly #marks: Column;
  readonly #rankings = new Map<Shape, Ranking>();
  /** Shapes that the batch has in more than one unit, and how many pods it has in all. */
  #recurring = new Set<Shape>();
  #spare = 0;

  constructor(cache: Cache, framework: Framework) {
    this.#cache = cache;
    this.#framework = framework;
    this.blocks = new Blocks(cache);
    this.#arena = new Arena(cache.engine);
    this.#marks = cache.engine.column(4);
  }

  /** Starts a round that is likely to place these units. With `hurry` and enough work, workers rank them now. */
  async prepare(batch: readonly (readonly Pod[])[], hurry: boolean): Promise<void> {
    const { engine } = this.#cache;
    this.#framework.claims.startRound();
    this.#arena.release();
    this.#rankings.clear();
    this.#recurring = new Set();
    const keeps = new Map<Shape, { pod: Pod; keep: number }>();
    let pods = 0;
    for (const members of batch) {
      const [pod] = members;
      if (!pod) continue;
      if (keeps.has(pod.shape)) this.#recurring.add(pod.shape);
      // Keep one more node for each earlier pod, which may fill it.
      keeps.set(pod.shape, { pod, keep: Math.min(pods, MAX_SPARE) + members.length });
      pods += members.length;
    }
    this.#spare = Math.min(pods, MAX_SPARE);
    if (!hurry || keeps.size < 2) return;

    const wanted = [...keeps.values()].filter(({ pod }) => this.#framework.states(pod).length === 0);
    // The blocks rank a shape in less time than it takes to hand it to a worker.
    if (wanted[0] && engine.withArena((arena) => this.blocks.serves(this.#requestFor(arena, wanted[0]!.pod, 0))))
      return;
    if (wanted.length === 0 || !engine.offer(wanted.length * engine.count)) return;
    const calls = wanted.map(({ pod, keep }) => this.#call(this.#arena, this.#requestFor(this.#arena, pod, 0), keep));
    const lengths = await engine.runOnWorkers(calls);
    wanted.forEach(({ pod }, index) =>
      this.#rankings.set(pod.shape, this.#ranking(pod, calls[index]!, lengths[index]!)),
    );
  }

  /** Places as many as fit of pods that rank alike, in order, and returns how many. */
  place(tx: Transaction, pods: readonly Pod[], within: Pointer): number {
    const { engine, ledger } = this.#cache;
    const pod = pods[0]!;
    return engine.withArena((arena) => {
      const request = this.#requestFor(arena, pod, within);
      const known = within === 0 ? this.#rankings.get(pod.shape) : undefined;
      const out = arena.bytes(pods.length * 4);
      let placed = -1;
      if (
        known &&
        known.epoch === ledger.touches.epoch &&
        known.claims === this.#framework.claims.keyOf(pod) &&
        this.#framework.ranksAlike(known.pod, pod)
      ) {
        placed = this.#placeFrom(arena, known, request, out, pods.length);
        if (placed < pods.length && known.floor > 0) placed = -1;
      }
      if (placed < 0) {
        const again = within === 0 && this.#recurring.has(pod.shape) && pods.length < MAX_SPARE;
        const call = this.#call(again ? this.#arena : arena, request, pods.length + (again ? this.#spare : 0));
        const [, list, , , keep] = call;
        const ranking = this.#ranking(pod, call, this.blocks.rank(list, request, keep));
        if (again) this.#rankings.set(pod.shape, ranking);
        placed = this.#placeFrom(arena, ranking, request, out, pods.length);
      }
      const { i32 } = engine.heap;
      for (let index = 0; index < placed; index++)
        tx.place(pods[index]!, this.#cache.nodes.at(i32[(out >> 2) + index]!));
      return placed;
    });
  }

  #requestFor(arena: Arena, pod: Pod, within: Pointer): Pointer {
    return this.#framework.job(arena, pod, this.#framework.codes(arena, pod, [], within));
  }

  #call(arena: Arena, request: Pointer, wanted: number): RankCall {
    const { count } = this.#cache.engine;
    const keep = Math.min(wanted, count + 1);
    return ['rankInto', arena.bytes((2 * keep + 2) * 8), request, count, keep];
  }

  #ranking(pod: Pod, [, list, , , keep]: RankCall, listed: number): Ranking {
    const { engine, ledger } = this.#cache;
    const floor = listed < keep ? 0 : engine.heap.f64[(list >> 3) + listed - 1]!;
    return {
      pod,
      claims: this.#framework.claims.keyOf(pod),
      list,
      listed,
      floor,
      epoch: ledger.touches.epoch,
      touchesBefore: ledger.touches.length,
    };
  }

  #placeFrom(
    arena: Arena,
    { list, listed, floor, touchesBefore }: Ranking,
    request: Pointer,
    out: Pointer,
    wanted: number,
  ): number {
    const { engine, ledger, nodes } = this.#cache;
    const touched = ledger.touches.at + touchesBefore * 4;
    const touches = ledger.touches.length - touchesBefore;
    const heap = arena.bytes((listed + touches) * 8);
    return engine.kernels.placeInto(
      out,
      wanted,
      request,
      list,
      listed,
      floor,
      touched,
      touches,
      nodes.slotByTie.at,
      this.#marks.at,
      heap,
    );
  }
}

type RankCall = Extract<Call, ['rankInto', ...unknown[]]>;
