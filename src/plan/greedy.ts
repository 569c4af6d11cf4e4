import type { Cache } from '../cache/cache.js';
import type { NodeInfo } from '../cache/nodes.js';
import { KEY_SCALE } from '../engine/score-request.js';
import type { Pointer } from '../engine/kernels.js';
import type { Pod } from '../model/types.js';
import type { Framework } from './framework.js';
import { Rankings } from './rankings.js';
import type { Transaction } from '../cache/transaction.js';

/** Gives each pod in turn its best node, as kube-scheduler would. */
export class Greedy {
  readonly rankings: Rankings;
  readonly #cache: Cache;
  readonly #framework: Framework;

  constructor(cache: Cache, framework: Framework) {
    this.#cache = cache;
    this.#framework = framework;
    this.rankings = new Rankings(cache, framework);
  }

  /** Places what it can and returns the rest. Those are retried while that helps, as pod affinity may need. */
  place(tx: Transaction, pods: readonly Pod[], within: Pointer): readonly Pod[] {
    for (let left = pods; ;) {
      const misfits = this.#pass(tx, left, within);
      if (
        misfits.length === left.length ||
        !misfits.some((pod) => this.#framework.states(pod).some(({ filter }) => filter))
      )
        return misfits;
      left = misfits;
    }
  }

  /** The best node whose key is under `below`, with that key. */
  bestNode(
    pod: Pod,
    within: Pointer,
    below = Infinity,
    states = this.#framework.states(pod),
  ): { nodeInfo: NodeInfo; key: number } | undefined {
    const { engine, nodes } = this.#cache;
    const framework = this.#framework;
    const key = engine.withArena((arena) => {
      if (below < Infinity || states.some(({ score }) => score))
        return engine.kernels.best(framework.keys(arena, pod, states, within), engine.count, below);
      const list = arena.bytes(4 * 8);
      const request = framework.job(arena, pod, framework.codes(arena, pod, states, within));
      return this.rankings.blocks.rank(list, request, 1) > 0 ? engine.heap.f64[list >> 3]! : -1;
    });
    return key < 0
      ? undefined
      : { nodeInfo: nodes.at(engine.heap.i32[(nodes.slotByTie.at >> 2) + (key % KEY_SCALE)]!), key };
  }

  #pass(tx: Transaction, pods: readonly Pod[], within: Pointer): Pod[] {
    const framework = this.#framework;
    const misfits: Pod[] = [];
    let refused: Pod | undefined;
    for (let index = 0; index < pods.length;) {
      const pod = pods[index]!;
      tx.flush();
      const states = framework.states(pod);
      if (states.length > 0) {
        // Once a pod finds no node, equivalent pods are skipped, so that 10,000 of them do not each cost a pass.
        const best =
          refused && areTwins(refused, pod, framework) ? undefined : this.bestNode(pod, within, Infinity, states);
        refused = best ? undefined : pod;
        if (best) tx.place(pod, best.nodeInfo);
        else misfits.push(pod);
        index++;
        continue;
      }
      let end = index + 1;
      while (
        end < pods.length &&
        framework.ranksAlike(pod, pods[end]!) &&
        (areTwins(pod, pods[end]!, framework) || framework.states(pods[end]!).length === 0)
      )
        end++;
      for (index += this.rankings.place(tx, pods.slice(index, end), within); index < end; index++)
        misfits.push(pods[index]!);
      refused = undefined;
    }
    return misfits;
  }
}

/** Whether every plugin filters and scores the two pods alike. */
function areTwins(a: Pod, b: Pod, framework: Framework): boolean {
  return (
    a.labels === b.labels &&
    a.namespace === b.namespace &&
    a.controller?.uid === b.controller?.uid &&
    framework.ranksAlike(a, b) &&
    framework.advice.scores.size === 0
  );
}
