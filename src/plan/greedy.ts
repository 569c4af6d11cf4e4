import type { Cluster } from '../cluster/cluster.js';
import type { Site } from '../cluster/sites.js';
import { KEY_SCALE } from '../engine/job.js';
import type { Pointer } from '../engine/kernels.js';
import type { Pod } from '../model/types.js';
import type { Judge } from './judge.js';
import { Rankings } from './rankings.js';
import type { Trial } from './trial.js';

/** Gives each pod in turn its best node, as kube-scheduler would. */
export class Greedy {
  readonly rankings: Rankings;
  readonly #cluster: Cluster;
  readonly #judge: Judge;

  constructor(cluster: Cluster, judge: Judge) {
    this.#cluster = cluster;
    this.#judge = judge;
    this.rankings = new Rankings(cluster, judge);
  }

  /** Seats what it can and returns the rest. Those left out are tried again while that helps, as affinity may need. */
  place(trial: Trial, pods: readonly Pod[], within: Pointer): readonly Pod[] {
    for (let left = pods; ;) {
      const misfits = this.#pass(trial, left, within);
      if (misfits.length === left.length || !misfits.some((pod) => this.#judge.bearings(pod).some(({ gate }) => gate)))
        return misfits;
      left = misfits;
    }
  }

  /** The best node whose key is under `below`, with that key. */
  bestSite(
    pod: Pod,
    within: Pointer,
    below = Infinity,
    bearings = this.#judge.bearings(pod),
  ): { site: Site; key: number } | undefined {
    const { engine, sites } = this.#cluster;
    const key = engine.withArena((arena) =>
      engine.kernels.best(this.#judge.keys(arena, pod, bearings, within), engine.count, below),
    );
    return key < 0
      ? undefined
      : { site: sites.at(engine.heap.i32[(sites.slotByTie.at >> 2) + (key % KEY_SCALE)]!), key };
  }

  #pass(trial: Trial, pods: readonly Pod[], within: Pointer): Pod[] {
    const judge = this.#judge;
    const misfits: Pod[] = [];
    let refused: Pod | undefined;
    for (let index = 0; index < pods.length;) {
      const pod = pods[index]!;
      trial.charge();
      const bearings = judge.bearings(pod);
      if (bearings.length > 0) {
        // Once one is refused, its twins are too, and 10,000 of them need not each cost a pass.
        const best =
          refused && areTwins(refused, pod, judge) ? undefined : this.bestSite(pod, within, Infinity, bearings);
        refused = best ? undefined : pod;
        if (best) trial.add(pod, best.site);
        else misfits.push(pod);
        index++;
        continue;
      }
      let end = index + 1;
      while (
        end < pods.length &&
        judge.ranksAlike(pod, pods[end]!) &&
        (areTwins(pod, pods[end]!, judge) || judge.bearings(pods[end]!).length === 0)
      )
        end++;
      for (index += this.rankings.place(trial, pods.slice(index, end), within); index < end; index++)
        misfits.push(pods[index]!);
      refused = undefined;
    }
    return misfits;
  }
}

/** Whether every rule has the same to say of two pods. */
function areTwins(a: Pod, b: Pod, judge: Judge): boolean {
  return (
    a.labels === b.labels &&
    a.namespace === b.namespace &&
    a.controller?.uid === b.controller?.uid &&
    judge.ranksAlike(a, b) &&
    judge.advice.scores.size === 0
  );
}
